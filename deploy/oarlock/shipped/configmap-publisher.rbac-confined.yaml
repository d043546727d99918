# The roles for a Plugin with `namespaces: [each-namespace]`.
# For configmap-publisher, RBAC has to allow more than the grants do:
#   configmaps: every object, since the host itself checks names, selectors and ownership
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    oarlock.dev/aggregate-to: oarlock
  name: oarlock-plugin-configmap-publisher
rules:
- apiGroups:
  - ""
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock-plugin-configmap-publisher
  namespace: each-namespace
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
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
  name: oarlock-plugin-configmap-publisher
  namespace: each-namespace
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oarlock-plugin-configmap-publisher
subjects:
- kind: ServiceAccount
  name: oarlock
  namespace: oarlock-system
