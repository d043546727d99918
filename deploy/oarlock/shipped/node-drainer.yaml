---
# A plugin that evicts pods can delete any of them that no disruption budget protects.
apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata:
  name: node-drainer
spec:
  module:
    file: node-drainer.wasm
  config: {}
  grants:
    kube:
    - apiGroups:
      - ""
      resources:
      - nodes
      verbs:
      - get
      - list
      - watch
      selector: oarlock.dev/drain=true
    - apiGroups:
      - ""
      resources:
      - nodes
      verbs:
      - update
      names:
      - "{name}"
      selector: oarlock.dev/drain=true
    - apiGroups:
      - ""
      resources:
      - pods
      verbs:
      - list
    - apiGroups:
      - ""
      resources:
      - pods/eviction
      verbs:
      - create
    - apiGroups:
      - events.k8s.io
      resources:
      - events
      verbs:
      - create
