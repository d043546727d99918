{{- $name := include "oarlock.name" . }}
{{- $labels := include "oarlock.labels" . | fromJson }}
{{- $local := dict "name" $name "namespace" .Release.Namespace "labels" $labels }}
{{- $account := .Values.serviceAccount | default dict }}
{{- if dig "create" true $account }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "oarlock.serviceAccountName" . | toJson }}
  namespace: {{ toJson .Release.Namespace }}
  labels: {{ toJson $labels }}
  {{- with $account.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ toJson $local }}
rules:
  # Modules in ConfigMaps, and the host's copies of modules.
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, delete]}
  # Pull Secrets, and the key for fingerprints, which the host makes when it first needs it.
  - {apiGroups: [""], resources: [secrets], verbs: [get, create]}
  # RBAC cannot limit a create by name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [update], resourceNames: [{{ toJson $name }}]}
  {{- with include "oarlock.webhooks" . | fromJson }}
  # Replicas report here what they serve.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, patch], resourceNames: [{{ $name }}-webhooks]}
  {{- if not .secret }}
  # The webhooks' CA, which the host replaces before it expires.
  - {apiGroups: [""], resources: [secrets], verbs: [update], resourceNames: [oarlock-webhook-ca-{{ $name }}]}
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ toJson $local }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ toJson $name }}}
subjects: {{ include "oarlock.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-host
  labels: {{ toJson $labels }}
rules:
  - {apiGroups: [oarlock.dev], resources: [plugins], verbs: [get, list, watch]}
  - {apiGroups: [oarlock.dev], resources: [plugins/status], verbs: [patch]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
  # Their metadata, to follow a namespaceSelector and to tell which listed namespaces are missing.
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  # A Plugin's last holder may be an installation in any namespace.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get]}
  {{- if include "oarlock.hasTenants" . }}
  # Each tenant gives the host the rest, in its own namespace.
  - {apiGroups: [oarlock.dev], resources: [tenantplugins, tenantpolicies], verbs: [get, list, watch]}
  - {apiGroups: [oarlock.dev], resources: [tenantplugins/status], verbs: [patch]}
  {{- if (.Values.tenants | default dict).webhooks }}
  # The names of tenants' configurations are not known in advance.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [create, delete, get, list, patch, watch]
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-host
  labels: {{ toJson $labels }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-host}
subjects: {{ include "oarlock.subjects" . }}
