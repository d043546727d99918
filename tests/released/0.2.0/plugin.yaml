---
apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata:
  name: released-0-2-0
spec:
  module:
    file: released-0-2-0.wasm
  config:
    data:
      message: hello
    name: greeting
  grants:
    kube:
    - apiGroups:
      - ""
      resources:
      - namespaces
      verbs:
      - get
      - list
      - watch
    - apiGroups:
      - ""
      resources:
      - configmaps
      verbs:
      - get
      - list
      - watch
      names:
      - greeting
    - apiGroups:
      - ""
      resources:
      - configmaps
      verbs:
      - create
      - patch
      names:
      - greeting
      owned: true
  namespaces: [released-0-2-0]
  rollout: {probation: 0s}
