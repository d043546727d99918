# The roles for a Plugin with `serviceAccount: {namespace: oarlock-system, name: etcd-cluster}` and `namespaces: [each-namespace]`.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: etcd-cluster
  namespace: oarlock-system
# For etcd-cluster, RBAC has to allow more than the grants do:
#   etcdbackups/status: every object, since the host itself checks names, selectors and ownership
#   etcdbackups: delete, which some clusters demand of a patch that changes an object's owners
#   etcdbackups: every object, since the host itself checks names, selectors and ownership
#   etcdbackups: patch, since an apply that creates, or an Event that repeats, is sent as one
#   etcdclusters/status: every object, since the host itself checks names, selectors and ownership
#   etcdrestores/status: every object, since the host itself checks names, selectors and ownership
#   events: patch, since an apply that creates, or an Event that repeats, is sent as one
#   persistentvolumeclaims: delete, which some clusters demand of a patch that changes an object's owners
#   persistentvolumeclaims: every object, since the host itself checks names, selectors and ownership
#   persistentvolumeclaims: patch, since an apply that creates, or an Event that repeats, is sent as one
#   poddisruptionbudgets: delete, which some clusters demand of a patch that changes an object's owners
#   poddisruptionbudgets: every object, since the host itself checks names, selectors and ownership
#   pods: delete, which some clusters demand of a patch that changes an object's owners
#   pods: every object, since the host itself checks names, selectors and ownership
#   pods: patch, since an apply that creates, or an Event that repeats, is sent as one
#   secrets: delete, which some clusters demand of a patch that changes an object's owners
#   secrets: every object, since the host itself checks names, selectors and ownership
#   secrets: the values, which the host reads and hides from the plugin
#   services: delete, which some clusters demand of a patch that changes an object's owners
#   services: every object, since the host itself checks names, selectors and ownership
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: oarlock:plugin:etcd-cluster:account
rules:
- apiGroups:
  - storage.k8s.io
  resources:
  - storageclasses
  verbs:
  - list
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: oarlock:plugin:etcd-cluster:account
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: oarlock:plugin:etcd-cluster:account
subjects:
- kind: ServiceAccount
  name: etcd-cluster
  namespace: oarlock-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock:plugin:etcd-cluster:account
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
  name: oarlock:plugin:etcd-cluster:account
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oarlock:plugin:etcd-cluster:account
subjects:
- kind: ServiceAccount
  name: etcd-cluster
  namespace: oarlock-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock:plugin:etcd-cluster:account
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
  - delete
  - get
  - patch
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - etcd.database.coreos.com
  resources:
  - etcdbackups
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - etcd.database.coreos.com
  resources:
  - etcdbackups/status
  verbs:
  - patch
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
  - delete
  - get
  - list
  - patch
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: oarlock:plugin:etcd-cluster:account
  namespace: each-namespace
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oarlock:plugin:etcd-cluster:account
subjects:
- kind: ServiceAccount
  name: etcd-cluster
  namespace: oarlock-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock:plugin:etcd-cluster:impersonate
  namespace: oarlock-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - etcd-cluster
  resources:
  - serviceaccounts
  verbs:
  - get
  - impersonate
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: oarlock:plugin:etcd-cluster:impersonate
  namespace: oarlock-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oarlock:plugin:etcd-cluster:impersonate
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
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - list
  - watch
- apiGroups:
  - etcd.database.coreos.com
  resources:
  - etcdbackups
  verbs:
  - list
  - watch
- apiGroups:
  - etcd.database.coreos.com
  resources:
  - etcdclusters
  verbs:
  - list
  - watch
- apiGroups:
  - etcd.database.coreos.com
  resources:
  - etcdrestores
  verbs:
  - list
  - watch
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - list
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
# This takes back what the host had here, if the Plugin had no account.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: oarlock-plugin-etcd-cluster
rules: []
# This takes back what the host had here, if the Plugin had no account.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock-plugin-etcd-cluster
  namespace: default
rules: []
