# The roles for a Plugin with `namespaces: [each-namespace]`.
# For klusterlet-rebootstrap, RBAC has to allow more than the grants do:
#   configmaps: delete, which some clusters demand of a patch that changes an object's owners
#   configmaps: every object, since the host itself checks names, selectors and ownership
#   deployments/scale: every object, since the host itself checks names, selectors and ownership
#   deployments: every object, since the host itself checks names, selectors and ownership
#   events: patch, since an apply that creates, or an Event that repeats, is sent as one
#   klusterlets/status: every object, since the host itself checks names, selectors and ownership
#   pods: every object, since the host itself checks names, selectors and ownership
#   secrets: every object, since the host itself checks names, selectors and ownership
#   secrets: the values, which the host reads and hides from the plugin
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
kind: Role
metadata:
  name: oarlock-plugin-klusterlet-rebootstrap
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
  name: oarlock-plugin-klusterlet-rebootstrap
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oarlock-plugin-klusterlet-rebootstrap
subjects:
- kind: ServiceAccount
  name: oarlock
  namespace: oarlock-system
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
