# The roles for a Plugin with `serviceAccount: {namespace: oarlock-system, name: pod-secret}` and `namespaces: []`.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: pod-secret
  namespace: oarlock-system
# For pod-secret, RBAC has to allow more than the grants do:
#   couchdbusers: all namespaces, since a pattern or the kind's scope is not known in advance
#   couchdbusers: delete, which some clusters demand of a patch that changes an object's owners
#   daemonsets: all namespaces, since a pattern or the kind's scope is not known in advance
#   deployments: all namespaces, since a pattern or the kind's scope is not known in advance
#   events: patch, since an apply that creates, or an Event that repeats, is sent as one
#   replicasets: all namespaces, since a pattern or the kind's scope is not known in advance
#   secrets: all namespaces, since a pattern or the kind's scope is not known in advance
#   secrets: delete, which some clusters demand of a patch that changes an object's owners
#   secrets: every object, since the host itself checks names, selectors and ownership
#   secrets: the values, for the host too, since it watches them
#   secrets: the values, which the host reads and hides from the plugin
#   statefulsets: all namespaces, since a pattern or the kind's scope is not known in advance
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: oarlock:plugin:pod-secret:account
rules:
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
  - pods
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - get
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - get
- apiGroups:
  - apps
  resources:
  - replicasets
  verbs:
  - get
- apiGroups:
  - apps
  resources:
  - statefulsets
  verbs:
  - get
- apiGroups:
  - datasync.oarlock.dev
  resources:
  - couchdbusers
  verbs:
  - create
  - delete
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: oarlock:plugin:pod-secret:account
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: oarlock:plugin:pod-secret:account
subjects:
- kind: ServiceAccount
  name: pod-secret
  namespace: oarlock-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock:plugin:pod-secret:impersonate
  namespace: oarlock-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - pod-secret
  resources:
  - serviceaccounts
  verbs:
  - get
  - impersonate
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: oarlock:plugin:pod-secret:impersonate
  namespace: oarlock-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oarlock:plugin:pod-secret:impersonate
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
  name: oarlock-plugin-pod-secret
rules:
- apiGroups:
  - ""
  resources:
  - nodes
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
  - secrets
  verbs:
  - list
  - watch
- apiGroups:
  - datasync.oarlock.dev
  resources:
  - couchdbusers
  verbs:
  - list
  - watch
