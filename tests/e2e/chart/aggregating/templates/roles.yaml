apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: oarlock-shipped-configmap-publisher
  labels: {oarlock.dev/aggregate-to: oarlock}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: oarlock-plugins
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {oarlock.dev/aggregate-to: oarlock}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: oarlock-plugins
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: oarlock-plugins}
subjects: [{kind: ServiceAccount, name: oarlock, namespace: oarlock}]
