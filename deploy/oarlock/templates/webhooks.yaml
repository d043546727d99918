{{- with include "oarlock.webhooks" . | fromJson }}
# The host registers the webhooks themselves, as Plugins come and go.
apiVersion: v1
kind: Service
metadata:
  name: {{ toJson .service }}
  namespace: {{ toJson $.Release.Namespace }}
  labels: {{ include "oarlock.labels" $ }}
spec:
  selector: {{ include "oarlock.selectorLabels" $ }}
  ports:
    - {name: webhooks, port: 443, targetPort: webhooks}
{{- $marker := printf "%s-webhooks" (include "oarlock.name" $) }}
{{- $metadata := dict "name" $marker "namespace" $.Release.Namespace "labels" (include "oarlock.labels" $ | fromJson) }}
---
# These two mark the host as installed. The API server skips the admission hooks once both this permission and the host's
# own on that Lease are gone. No account of this name exists.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ toJson $metadata }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [patch], resourceNames: [{{ toJson $marker }}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ toJson $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ toJson $marker }}}
subjects: [{kind: ServiceAccount, name: {{ toJson $marker }}, namespace: {{ toJson $.Release.Namespace }}}]
{{- end }}
