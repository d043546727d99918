# What the demo's plugins work on. Its control plane has no kubelet and no controller manager, so the Node, the
# ServiceAccount and the DaemonSet's pod are written out here.
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: Namespace
metadata: {name: bank}
---
apiVersion: v1
kind: Node
metadata:
  name: till-1
  labels: {node.oarlock.dev/lane: "7"}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: default, namespace: shop}
---
apiVersion: v1
kind: Pod
metadata:
  name: cashier
  namespace: shop
  labels:
    injector.oarlock.dev/node-secret: node-info
    injector.oarlock.dev/couchdb-secret: cashier-db
  ownerReferences:
    - {apiVersion: apps/v1, kind: DaemonSet, name: cashier, uid: cashier, controller: true}
spec:
  nodeName: till-1
  containers:
    - {name: cashier, image: cashier}
