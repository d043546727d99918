# For marina, RBAC has to allow more than the grants do:
#   customresourcedefinitions: every field of those named, since RBAC cannot limit a patch to the conversion
#   mutatingwebhookconfigurations: any content in the Plugin's own, by which the host could see and change any write in the cluster
#   validatingwebhookconfigurations: any content in the Plugin's own, by which the host could see and refuse any write in the cluster
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    oarlock.dev/aggregate-to: oarlock
  name: oarlock-plugin-marina
rules:
- apiGroups:
  - marina.example.com
  resources:
  - boats
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - marina.example.com
  resources:
  - boats/status
  verbs:
  - patch
- apiGroups:
  - admissionregistration.k8s.io
  resourceNames:
  - marina.plugins.oarlock.dev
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
  - marina.plugins.oarlock.dev
  resources:
  - mutatingwebhookconfigurations
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - apiextensions.k8s.io
  resourceNames:
  - boats.marina.example.com
  resources:
  - customresourcedefinitions
  verbs:
  - get
  - list
  - patch
  - watch
