# The roles for a Plugin with `serviceAccount: {namespace: oarlock-system, name: require-labels}` and `namespaces: [each-namespace]`.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: require-labels
  namespace: oarlock-system
# For require-labels, RBAC has to allow more than the grants do:
#   mutatingwebhookconfigurations: any content in the Plugin's own, by which the host could see and change any write in the cluster
#   validatingwebhookconfigurations: any content in the Plugin's own, by which the host could see and refuse any write in the cluster
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock:plugin:require-labels:account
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
  name: oarlock:plugin:require-labels:account
  namespace: default
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oarlock:plugin:require-labels:account
subjects:
- kind: ServiceAccount
  name: require-labels
  namespace: oarlock-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: oarlock:plugin:require-labels:impersonate
  namespace: oarlock-system
rules:
- apiGroups:
  - ""
  resourceNames:
  - require-labels
  resources:
  - serviceaccounts
  verbs:
  - get
  - impersonate
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: oarlock:plugin:require-labels:impersonate
  namespace: oarlock-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: oarlock:plugin:require-labels:impersonate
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
  name: oarlock-plugin-require-labels
rules:
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - require-labels.plugins.oarlock.dev
  resources:
  - validatingwebhookconfigurations
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - require-labels.plugins.oarlock.dev
  resources:
  - mutatingwebhookconfigurations
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
