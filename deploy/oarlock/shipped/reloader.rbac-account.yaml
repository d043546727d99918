# The roles for a Plugin with `serviceAccount: {namespace: oarlock-system, name: reloader}` and `namespaces: []`.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: reloader
  namespace: oarlock-system
# For reloader, RBAC has to allow more than the grants do:
#   deployments: every object, since the host itself checks names, selectors and ownership
#   events: patch, since an apply that creates, or an Event that repeats, is sent as one
#   secrets: the values, for the host too, since it watches them
#   secrets: the values, which the host reads and hides from the plugin
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: oarlock:plugin:reloader:account
rules:
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - deployments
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: oarlock:plugin:reloader:account
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: oarlock:plugin:reloader:account
subjects:
- kind: ServiceAccount
  name: reloader
  namespace: oarlock-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock:plugin:reloader:impersonate
  namespace: oarlock-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - reloader
  resources:
  - serviceaccounts
  verbs:
  - get
  - impersonate
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: oarlock:plugin:reloader:impersonate
  namespace: oarlock-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oarlock:plugin:reloader:impersonate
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
  name: oarlock-plugin-reloader
rules:
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - list
  - watch
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - list
  - watch
