# The roles for a Plugin with `serviceAccount: {namespace: oarlock-system, name: etcdadm-bootstrap}` and `namespaces: [each-namespace]`.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: etcdadm-bootstrap
  namespace: oarlock-system
# For etcdadm-bootstrap, RBAC has to allow more than the grants do:
#   configmaps: every object, since the host itself checks names, selectors and ownership
#   configmaps: patch, since an apply that creates, or an Event that repeats, is sent as one
#   etcdadmconfigs/status: every object, since the host itself checks names, selectors and ownership
#   secrets: delete, which some clusters demand of a patch that changes an object's owners
#   secrets: every object, since the host itself checks names, selectors and ownership
#   secrets: patch, since an apply that creates, or an Event that repeats, is sent as one
#   secrets: the values, which the host reads and hides from the plugin
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock:plugin:etcdadm-bootstrap:account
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
  name: oarlock:plugin:etcdadm-bootstrap:account
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oarlock:plugin:etcdadm-bootstrap:account
subjects:
- kind: ServiceAccount
  name: etcdadm-bootstrap
  namespace: oarlock-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock:plugin:etcdadm-bootstrap:account
  namespace: each-namespace
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - create
  - delete
  - get
  - patch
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
  - bootstrap.cluster.x-k8s.io
  resources:
  - etcdadmconfigs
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
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - clusters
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
  name: oarlock:plugin:etcdadm-bootstrap:account
  namespace: each-namespace
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oarlock:plugin:etcdadm-bootstrap:account
subjects:
- kind: ServiceAccount
  name: etcdadm-bootstrap
  namespace: oarlock-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock:plugin:etcdadm-bootstrap:impersonate
  namespace: oarlock-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - etcdadm-bootstrap
  resources:
  - serviceaccounts
  verbs:
  - get
  - impersonate
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: oarlock:plugin:etcdadm-bootstrap:impersonate
  namespace: oarlock-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oarlock:plugin:etcdadm-bootstrap:impersonate
subjects:
- kind: ServiceAccount
  name: oarlock
  namespace: oarlock-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock-plugin-etcdadm-bootstrap
  namespace: each-namespace
rules:
- apiGroups:
  - bootstrap.cluster.x-k8s.io
  resources:
  - etcdadmconfigs
  verbs:
  - list
  - watch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - clusters
  verbs:
  - list
  - watch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - machines
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: oarlock-plugin-etcdadm-bootstrap
  namespace: each-namespace
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oarlock-plugin-etcdadm-bootstrap
subjects:
- kind: ServiceAccount
  name: oarlock
  namespace: oarlock-system
