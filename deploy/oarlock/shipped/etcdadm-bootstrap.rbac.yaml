# For etcdadm-bootstrap, RBAC has to allow more than the grants do:
#   configmaps: all namespaces, since a pattern or the kind's scope is not known in advance
#   configmaps: every object, since the host itself checks names, selectors and ownership
#   configmaps: patch, since an apply that creates, or an Event that repeats, is sent as one
#   etcdadmconfigs/status: all namespaces, since a pattern or the kind's scope is not known in advance
#   etcdadmconfigs/status: every object, since the host itself checks names, selectors and ownership
#   secrets: all namespaces, since a pattern or the kind's scope is not known in advance
#   secrets: delete, which some clusters demand of a patch that changes an object's owners
#   secrets: every object, since the host itself checks names, selectors and ownership
#   secrets: patch, since an apply that creates, or an Event that repeats, is sent as one
#   secrets: the values, which the host reads and hides from the plugin
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    oarlock.dev/aggregate-to: oarlock
  name: oarlock-plugin-etcdadm-bootstrap
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - create
  - delete
  - get
  - patch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
  - delete
  - get
  - patch
- apiGroups:
  - bootstrap.cluster.x-k8s.io
  resources:
  - etcdadmconfigs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - bootstrap.cluster.x-k8s.io
  resources:
  - etcdadmconfigs/status
  verbs:
  - patch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - clusters
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - machines
  verbs:
  - get
  - list
  - watch
