---
# A plugin that reaches other clusters can pass what it sees to whoever runs them. Whoever writes a kubeconfig chooses its server among `servers`, so narrow those.
# A plugin that calls renderers decides, with them, what a machine runs at boot, and so can learn the hidden values that it fills in.
apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata:
  name: worker-bootstrap
spec:
  module:
    file: worker-bootstrap.wasm
  config:
    servers:
    - https://*.clusters.example:6443
  grants:
    kube:
    - apiGroups:
      - bootstrap.cluster.x-k8s.io
      resources:
      - workerconfigs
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
    - apiGroups:
      - cluster.x-k8s.io
      resources:
      - clusters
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
      selector: oarlock.dev/join-token-id
    - apiGroups:
      - ""
      resources:
      - secrets
      verbs:
      - create
      - patch
      selector: oarlock.dev/join-token-id
      owned: true
    - apiGroups:
      - bootstrap.cluster.x-k8s.io
      resources:
      - workerconfigs/status
      verbs:
      - patch
    - apiGroups:
      - ""
      resources:
      - secrets
      verbs:
      - get
      namespaces:
      - "{namespace}"
      names:
      - "*-kubeconfig"
    clusters:
    - servers:
      - https://*.clusters.example:6443
      kubeconfigs:
      - "{namespace}/*-kubeconfig"
      kube:
      - apiGroups:
        - ""
        resources:
        - secrets
        verbs:
        - get
        - list
        - create
        - patch
        namespaces:
        - kube-system
        names:
        - bootstrap-token-*
        selector: oarlock.dev/worker-config
    render:
    - renderers:
      - worker-*
