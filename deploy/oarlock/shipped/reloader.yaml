---
# A plugin that writes deployments can run any code with the Secrets and service accounts of a namespace.
apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata:
  name: reloader
spec:
  module:
    file: reloader.wasm
  config: {}
  grants:
    kube:
    - apiGroups:
      - apps
      resources:
      - deployments
      verbs:
      - get
      - list
      - watch
      selector: oarlock.dev/reload=true
    - apiGroups:
      - apps
      resources:
      - deployments
      verbs:
      - patch
      selector: oarlock.dev/reload=true
    - apiGroups:
      - events.k8s.io
      resources:
      - events
      verbs:
      - create
    - apiGroups:
      - ""
      resources:
      - secrets
      verbs:
      - get
      - list
      - watch
