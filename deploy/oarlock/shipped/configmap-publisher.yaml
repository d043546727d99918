---
apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata:
  name: configmap-publisher
spec:
  module:
    file: configmap-publisher.wasm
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
