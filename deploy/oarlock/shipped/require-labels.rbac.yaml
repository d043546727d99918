# For require-labels, RBAC has to allow more than the grants do:
#   mutatingwebhookconfigurations: any content in the Plugin's own, by which the host could see and change any write in the cluster
#   validatingwebhookconfigurations: any content in the Plugin's own, by which the host could see and refuse any write in the cluster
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
