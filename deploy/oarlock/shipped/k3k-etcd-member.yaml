---
apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata:
  name: k3k-etcd-member
spec:
  module:
    file: k3k-etcd-member.wasm
  config: {}
  grants:
    kube:
    - apiGroups:
      - apps
      resources:
      - statefulsets
      verbs:
      - get
      - list
      - watch
      names:
      - k3k-*-server
    - apiGroups:
      - ""
      resources:
      - pods
      verbs:
      - get
      - list
      - watch
      selector: role=server
    - apiGroups:
      - k3k.io
      resources:
      - clusters
      verbs:
      - get
      - list
      - watch
    - apiGroups:
      - ""
      resources:
      - pods
      verbs:
      - finalize
      namespaces:
      - "{namespace}"
      names:
      - "{name}-*"
      selector: role=server
      finalizers:
      - etcdpod.k3k.io/finalizer
    - apiGroups:
      - ""
      resources:
      - services
      verbs:
      - get
      namespaces:
      - "{namespace}"
      names:
      - k3k-*-service
      - k3k-*-service-headless
    - apiGroups:
      - events.k8s.io
      resources:
      - events
      verbs:
      - create
    - apiGroups:
      - apps
      resources:
      - statefulsets
      verbs:
      - finalize
      namespaces:
      - "{namespace}"
      names:
      - "{name}"
      finalizers:
      - etcdpod.k3k.io/finalizer
    - apiGroups:
      - ""
      resources:
      - secrets
      verbs:
      - get
      namespaces:
      - "{namespace}"
      names:
      - k3k-*-bootstrap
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
      - issue
      issuers:
      - "{namespace}/k3k-*-bootstrap"
      subjects:
      - etcd-client
      usages:
      - client
      maxValiditySeconds: 3600
    etcd:
    - endpoints:
      - https://k3k-*-service.{namespace}.svc:*
      - https://k3k-*-service-headless.{namespace}.svc:*
      operations:
      - member-list
      - member-remove
