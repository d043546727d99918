---
# A plugin that creates and reveals Secrets can obtain the token of a service account.
apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata:
  name: pod-secret
spec:
  module:
    file: pod-secret.wasm
  config: {}
  grants:
    kube:
    - apiGroups:
      - ""
      resources:
      - pods
      verbs:
      - get
      - list
      - watch
    - apiGroups:
      - ""
      resources:
      - nodes
      verbs:
      - get
      - list
      - watch
    - apiGroups:
      - ""
      resources:
      - secrets
      verbs:
      - get
      - list
      - watch
      selector: injector.oarlock.dev/managed=true
    - apiGroups:
      - ""
      resources:
      - secrets
      verbs:
      - get
      namespaces:
      - "{namespace}"
      selector: injector.oarlock.dev/managed=true
      reveal: true
    - apiGroups:
      - ""
      resources:
      - secrets
      verbs:
      - create
      - patch
      namespaces:
      - "{namespace}"
      selector: injector.oarlock.dev/managed=true
    - apiGroups:
      - events.k8s.io
      resources:
      - events
      verbs:
      - create
    - apiGroups:
      - apps
      resources:
      - daemonsets
      verbs:
      - get
      namespaces:
      - "{namespace}"
    - apiGroups:
      - apps
      resources:
      - deployments
      verbs:
      - get
      namespaces:
      - "{namespace}"
    - apiGroups:
      - apps
      resources:
      - statefulsets
      verbs:
      - get
      namespaces:
      - "{namespace}"
    - apiGroups:
      - datasync.oarlock.dev
      resources:
      - couchdbusers
      verbs:
      - get
      - list
      - watch
    - apiGroups:
      - datasync.oarlock.dev
      resources:
      - couchdbusers
      verbs:
      - create
      - patch
      namespaces:
      - "{namespace}"
    - apiGroups:
      - apps
      resources:
      - replicasets
      verbs:
      - get
      namespaces:
      - "{namespace}"
