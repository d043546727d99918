# The roles for a Plugin with `namespaces: [each-namespace]`.
# For etcd-cluster, RBAC has to allow more than the grants do:
#   etcdclusters/status: every object, since the host itself checks names, selectors and ownership
#   events: patch, since an apply that creates, or an Event that repeats, is sent as one
#   persistentvolumeclaims: every object, since the host itself checks names, selectors and ownership
#   persistentvolumeclaims: patch, since an apply that creates, or an Event that repeats, is sent as one
#   poddisruptionbudgets: every object, since the host itself checks names, selectors and ownership
#   pods: every object, since the host itself checks names, selectors and ownership
#   secrets: every object, since the host itself checks names, selectors and ownership
#   secrets: the values, which the host reads and hides from the plugin
#   services: every object, since the host itself checks names, selectors and ownership
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock-plugin-etcd-cluster
  namespace: default
rules:
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: oarlock-plugin-etcd-cluster
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oarlock-plugin-etcd-cluster
subjects:
- kind: ServiceAccount
  name: oarlock
  namespace: oarlock-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock-plugin-etcd-cluster
  namespace: each-namespace
rules:
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
  - get
  - patch
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - create
  - get
  - list
  - patch
  - watch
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
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - create
  - get
  - list
  - patch
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: oarlock-plugin-etcd-cluster
  namespace: each-namespace
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oarlock-plugin-etcd-cluster
subjects:
- kind: ServiceAccount
  name: oarlock
  namespace: oarlock-system
