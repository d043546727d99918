---
# A plugin that writes pods can run any code with the Secrets and service accounts of a namespace.
apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata:
  name: etcd-cluster
spec:
  module:
    file: etcd-cluster.wasm
  config:
    agentImage: localhost/oarlock:0.2.0
  grants:
    kube:
    - apiGroups:
      - events.k8s.io
      resources:
      - events
      verbs:
      - create
    - apiGroups:
      - etcd.database.coreos.com
      resources:
      - etcdclusters
      verbs:
      - get
      - list
      - watch
    - apiGroups:
      - etcd.database.coreos.com
      resources:
      - etcdclusters/status
      verbs:
      - patch
      namespaces:
      - "{namespace}"
      names:
      - "{name}"
    - apiGroups:
      - ""
      resources:
      - pods
      verbs:
      - create
      - patch
      - delete
      namespaces:
      - "{namespace}"
      names:
      - "{name}-*"
      selector: app=etcd,etcd_cluster
      owned: true
    - apiGroups:
      - ""
      resources:
      - persistentvolumeclaims
      verbs:
      - create
      - delete
      namespaces:
      - "{namespace}"
      names:
      - "{name}-*"
      selector: app=etcd,etcd_cluster
    - apiGroups:
      - ""
      resources:
      - persistentvolumeclaims
      verbs:
      - patch
      namespaces:
      - "{namespace}"
      names:
      - "{name}-*"
      selector: app=etcd,etcd_cluster
    - apiGroups:
      - storage.k8s.io
      resources:
      - storageclasses
      verbs:
      - list
    - apiGroups:
      - ""
      resources:
      - pods
      verbs:
      - get
      - list
      - watch
      selector: app=etcd,etcd_cluster
    - apiGroups:
      - ""
      resources:
      - persistentvolumeclaims
      verbs:
      - get
      - list
      - watch
      selector: app=etcd,etcd_cluster
    - apiGroups:
      - ""
      resources:
      - services
      verbs:
      - get
      - list
      - watch
      selector: app=etcd,etcd_cluster
    - apiGroups:
      - ""
      resources:
      - services
      verbs:
      - create
      - patch
      selector: app=etcd,etcd_cluster
      owned: true
    - apiGroups:
      - policy
      resources:
      - poddisruptionbudgets
      verbs:
      - get
      - list
      - watch
      selector: app=etcd,etcd_cluster
    - apiGroups:
      - policy
      resources:
      - poddisruptionbudgets
      verbs:
      - create
      - patch
      selector: app=etcd,etcd_cluster
      owned: true
    - apiGroups:
      - ""
      resources:
      - secrets
      verbs:
      - get
      namespaces:
      - "{namespace}"
    - apiGroups:
      - ""
      resources:
      - secrets
      verbs:
      - create
      - patch
      namespaces:
      - "{namespace}"
      names:
      - "{name}-peer-tls"
      - "{name}-server-tls"
      - "{name}-client-tls"
      - "{name}-etcd-ca"
      selector: app=etcd,etcd_cluster
    - apiGroups:
      - ""
      resources:
      - pods
      verbs:
      - get
      - list
      - watch
      selector: app=etcd-agent
    - apiGroups:
      - ""
      resources:
      - pods
      verbs:
      - patch
      namespaces:
      - "{namespace}"
      names:
      - "{name}-*"
      selector: app in (etcd,etcd-agent)
      owned: true
    - apiGroups:
      - etcd.database.coreos.com
      resources:
      - etcdbackups
      verbs:
      - create
      - delete
      namespaces:
      - "{namespace}"
      names:
      - "{name}-scheduled"
      owned: true
    - apiGroups:
      - etcd.database.coreos.com
      resources:
      - etcdbackups
      verbs:
      - patch
      namespaces:
      - "{namespace}"
    - apiGroups:
      - etcd.database.coreos.com
      resources:
      - etcdbackups
      verbs:
      - get
      - list
      - watch
    - apiGroups:
      - ""
      resources:
      - pods
      verbs:
      - create
      - delete
      namespaces:
      - "{namespace}"
      names:
      - "{name}-*"
      selector: app=etcd-agent
      owned: true
    - apiGroups:
      - etcd.database.coreos.com
      resources:
      - etcdbackups/status
      verbs:
      - patch
      namespaces:
      - "{namespace}"
      names:
      - "{name}"
    - apiGroups:
      - etcd.database.coreos.com
      resources:
      - etcdrestores
      verbs:
      - get
      - list
      - watch
    - apiGroups:
      - etcd.database.coreos.com
      resources:
      - etcdrestores/status
      verbs:
      - patch
      namespaces:
      - "{namespace}"
      names:
      - "{name}"
    pki:
    - operations:
      - generate
      - self-sign
      - issue
      issuers:
      - "{namespace}/{name}-etcd-ca"
      subjects:
      - "{name}-*"
      - "*.{namespace}.svc*"
      - localhost
      - "127.0.0.1"
      maxValiditySeconds: 315360000
    etcd:
    - endpoints:
      - http://*.{name}.{namespace}.svc:2379
      - https://*.{name}.{namespace}.svc:2379
      operations:
      - status
      - get
      - member-list
      - member-add
      - member-promote
      - member-remove
      - move-leader
      keyPrefixes:
      - health
    - endpoints:
      - http://*.{name}.{namespace}.svc:2379
      - https://*.{name}.{namespace}.svc:2379
      operations:
      - compact
      - defragment
      - alarm-disarm
      keyPrefixes:
      - health
