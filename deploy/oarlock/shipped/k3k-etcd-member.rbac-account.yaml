# The roles for a Plugin with `serviceAccount: {namespace: oarlock-system, name: k3k-etcd-member}` and `namespaces: []`.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: k3k-etcd-member
  namespace: oarlock-system
# For k3k-etcd-member, RBAC has to allow more than the grants do:
#   events: patch, since an apply that creates, or an Event that repeats, is sent as one
#   pods: all namespaces, since a pattern or the kind's scope is not known in advance
#   pods: every object, since the host itself checks names, selectors and ownership
#   pods: patch, since RBAC has no verb for finalizers alone
#   secrets: all namespaces, since a pattern or the kind's scope is not known in advance
#   secrets: every object, since the host itself checks names, selectors and ownership
#   secrets: the values, which the host reads and hides from the plugin
#   services: all namespaces, since a pattern or the kind's scope is not known in advance
#   services: every object, since the host itself checks names, selectors and ownership
#   statefulsets: all namespaces, since a pattern or the kind's scope is not known in advance
#   statefulsets: every object, since the host itself checks names, selectors and ownership
#   statefulsets: patch, since RBAC has no verb for finalizers alone
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: oarlock:plugin:k3k-etcd-member:account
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
kind: ClusterRoleBinding
metadata:
  name: oarlock:plugin:k3k-etcd-member:account
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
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
kind: ClusterRole
metadata:
  labels:
    oarlock.dev/aggregate-to: oarlock
  name: oarlock-plugin-k3k-etcd-member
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
