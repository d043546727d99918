# The roles for a Plugin with `serviceAccount: {namespace: oarlock-system, name: worker-bootstrap}` and `namespaces: []`.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: worker-bootstrap
  namespace: oarlock-system
# For worker-bootstrap, RBAC has to allow more than the grants do:
#   secrets: all namespaces, since a pattern or the kind's scope is not known in advance
#   secrets: every object, since the host itself checks names, selectors and ownership
#   secrets: the values, for the host too, since it watches them
#   secrets: the values, which the host reads and hides from the plugin
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: oarlock:plugin:worker-bootstrap:account
rules:
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
  - get
  - list
  - patch
  - watch
- apiGroups:
  - bootstrap.cluster.x-k8s.io
  resources:
  - workerconfigs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - bootstrap.cluster.x-k8s.io
  resources:
  - workerconfigs/status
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
kind: ClusterRoleBinding
metadata:
  name: oarlock:plugin:worker-bootstrap:account
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: oarlock:plugin:worker-bootstrap:account
subjects:
- kind: ServiceAccount
  name: worker-bootstrap
  namespace: oarlock-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock:plugin:worker-bootstrap:impersonate
  namespace: oarlock-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - worker-bootstrap
  resources:
  - serviceaccounts
  verbs:
  - get
  - impersonate
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: oarlock:plugin:worker-bootstrap:impersonate
  namespace: oarlock-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oarlock:plugin:worker-bootstrap:impersonate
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
  name: oarlock-plugin-worker-bootstrap
rules:
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - list
  - watch
- apiGroups:
  - bootstrap.cluster.x-k8s.io
  resources:
  - workerconfigs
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
