# The roles for a Plugin with `serviceAccount: {namespace: oarlock-system, name: klusterlet-rebootstrap}` and `namespaces: [each-namespace]`.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: klusterlet-rebootstrap
  namespace: oarlock-system
# For klusterlet-rebootstrap, RBAC has to allow more than the grants do:
#   configmaps: delete, which some clusters demand of a patch that changes an object's owners
#   configmaps: every object, since the host itself checks names, selectors and ownership
#   deployments/scale: every object, since the host itself checks names, selectors and ownership
#   deployments: every object, since the host itself checks names, selectors and ownership
#   events: patch, since an apply that creates, or an Event that repeats, is sent as one
#   klusterlets/status: every object, since the host itself checks names, selectors and ownership
#   pods: every object, since the host itself checks names, selectors and ownership
#   secrets: every object, since the host itself checks names, selectors and ownership
#   secrets: the values, for the host too, since it watches them
#   secrets: the values, which the host reads and hides from the plugin
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: oarlock:plugin:klusterlet-rebootstrap:account
rules:
- apiGroups:
  - operator.open-cluster-management.io
  resources:
  - klusterlets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - operator.open-cluster-management.io
  resources:
  - klusterlets/status
  verbs:
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: oarlock:plugin:klusterlet-rebootstrap:account
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: oarlock:plugin:klusterlet-rebootstrap:account
subjects:
- kind: ServiceAccount
  name: klusterlet-rebootstrap
  namespace: oarlock-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock:plugin:klusterlet-rebootstrap:account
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
  name: oarlock:plugin:klusterlet-rebootstrap:account
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oarlock:plugin:klusterlet-rebootstrap:account
subjects:
- kind: ServiceAccount
  name: klusterlet-rebootstrap
  namespace: oarlock-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock:plugin:klusterlet-rebootstrap:account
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
  - pods
  verbs:
  - list
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - delete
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
  - watch
- apiGroups:
  - apps
  resources:
  - deployments/scale
  verbs:
  - patch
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
  name: oarlock:plugin:klusterlet-rebootstrap:account
  namespace: each-namespace
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oarlock:plugin:klusterlet-rebootstrap:account
subjects:
- kind: ServiceAccount
  name: klusterlet-rebootstrap
  namespace: oarlock-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock:plugin:klusterlet-rebootstrap:impersonate
  namespace: oarlock-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - klusterlet-rebootstrap
  resources:
  - serviceaccounts
  verbs:
  - get
  - impersonate
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: oarlock:plugin:klusterlet-rebootstrap:impersonate
  namespace: oarlock-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oarlock:plugin:klusterlet-rebootstrap:impersonate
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
  name: oarlock-plugin-klusterlet-rebootstrap
rules:
- apiGroups:
  - operator.open-cluster-management.io
  resources:
  - klusterlets
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock-plugin-klusterlet-rebootstrap
  namespace: each-namespace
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: oarlock-plugin-klusterlet-rebootstrap
  namespace: each-namespace
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oarlock-plugin-klusterlet-rebootstrap
subjects:
- kind: ServiceAccount
  name: oarlock
  namespace: oarlock-system
# This takes back what the host had here, if the Plugin had no account.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock-plugin-klusterlet-rebootstrap
  namespace: default
rules: []
