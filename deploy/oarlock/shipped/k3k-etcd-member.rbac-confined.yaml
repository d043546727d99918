# The roles for a Plugin with `serviceAccount: {namespace: oarlock-system, name: k3k-etcd-member}` and `namespaces: [each-namespace]`.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: k3k-etcd-member
  namespace: oarlock-system
# For k3k-etcd-member, RBAC has to allow more than the grants do:
#   events: patch, since an apply that creates, or an Event that repeats, is sent as one
#   pods: every object, since the host itself checks names, selectors and ownership
#   pods: patch, since RBAC has no verb for finalizers alone
#   secrets: every object, since the host itself checks names, selectors and ownership
#   secrets: the values, which the host reads and hides from the plugin
#   services: every object, since the host itself checks names, selectors and ownership
#   statefulsets: every object, since the host itself checks names, selectors and ownership
#   statefulsets: patch, since RBAC has no verb for finalizers alone
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock:plugin:k3k-etcd-member:account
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
  name: oarlock:plugin:k3k-etcd-member:account
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oarlock:plugin:k3k-etcd-member:account
subjects:
- kind: ServiceAccount
  name: k3k-etcd-member
  namespace: oarlock-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock:plugin:k3k-etcd-member:account
  namespace: each-namespace
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - get
- apiGroups:
  - apps
  resources:
  - statefulsets
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - k3k.io
  resources:
  - clusters
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: oarlock:plugin:k3k-etcd-member:account
  namespace: each-namespace
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oarlock:plugin:k3k-etcd-member:account
subjects:
- kind: ServiceAccount
  name: k3k-etcd-member
  namespace: oarlock-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock:plugin:k3k-etcd-member:impersonate
  namespace: oarlock-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - k3k-etcd-member
  resources:
  - serviceaccounts
  verbs:
  - get
  - impersonate
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: oarlock:plugin:k3k-etcd-member:impersonate
  namespace: oarlock-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oarlock:plugin:k3k-etcd-member:impersonate
subjects:
- kind: ServiceAccount
  name: oarlock
  namespace: oarlock-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock-plugin-k3k-etcd-member
  namespace: each-namespace
rules:
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - statefulsets
  verbs:
  - list
  - watch
- apiGroups:
  - k3k.io
  resources:
  - clusters
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: oarlock-plugin-k3k-etcd-member
  namespace: each-namespace
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oarlock-plugin-k3k-etcd-member
subjects:
- kind: ServiceAccount
  name: oarlock
  namespace: oarlock-system
# This takes back what the host had here, if the Plugin had no account.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock-plugin-k3k-etcd-member
  namespace: default
rules: []
