---
apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata:
  name: cloud-config
spec:
  module:
    file: cloud-config.wasm
  config: {}
  grants: {}
---
apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata:
  name: bottlerocket
spec:
  module:
    file: bottlerocket.wasm
  config: {}
  grants: {}
---
# A plugin that calls renderers decides, with them, what a machine runs at boot, and so can learn the hidden values that it fills in.
apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata:
  name: etcdadm-bootstrap
spec:
  module:
    file: etcdadm-bootstrap.wasm
  config: {}
  grants:
    kube:
    - apiGroups:
      - bootstrap.cluster.x-k8s.io
      resources:
      - etcdadmconfigs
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
      - bootstrap.cluster.x-k8s.io
      resources:
      - etcdadmconfigs/status
      verbs:
      - patch
      namespaces:
      - "{namespace}"
      names:
      - "{name}"
    - apiGroups:
      - ""
      resources:
      - configmaps
      verbs:
      - get
      - create
      - delete
      namespaces:
      - "{namespace}"
      names:
      - "*-etcd-lock"
    - apiGroups:
      - ""
      resources:
      - secrets
      verbs:
      - get
      - create
      namespaces:
      - "{namespace}"
      names:
      - "*-managed-etcd"
    - apiGroups:
      - ""
      resources:
      - secrets
      verbs:
      - patch
      namespaces:
      - "{namespace}"
      names:
      - "*-managed-etcd"
    - apiGroups:
      - ""
      resources:
      - secrets
      verbs:
      - get
      namespaces:
      - "{namespace}"
      names:
      - "*-etcd-init"
      reveal:
      - clientUrls
      - address
    - apiGroups:
      - ""
      resources:
      - secrets
      verbs:
      - get
      namespaces:
      - "{namespace}"
      names:
      - registry-credentials
    - apiGroups:
      - ""
      resources:
      - secrets
      verbs:
      - get
      - patch
      namespaces:
      - "{namespace}"
      names:
      - "{name}"
    - apiGroups:
      - ""
      resources:
      - secrets
      verbs:
      - create
      namespaces:
      - "{namespace}"
      names:
      - "{name}"
      owned: true
    - apiGroups:
      - ""
      resources:
      - secrets
      verbs:
      - get
      namespaces:
      - "{namespace}"
    pki:
    - operations:
      - generate
      - self-sign
      subjects:
      - kubernetes
      maxValiditySeconds: 315360000
    render:
    - renderers:
      - bottlerocket
      - cloud-config
