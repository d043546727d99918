{{- $tenants := .Values.tenants | default dict }}
{{- if include "oarlock.hasTenants" . }}
{{- $name := include "oarlock.name" . }}
{{- $labels := include "oarlock.labels" . | fromJson }}
{{- $aggregateTo := "rbac.authorization.k8s.io/aggregate-to-" }}
# A status is the host's alone to write, since it names the modules that may run again.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-tenants-edit
  labels: {{ merge (dict (print $aggregateTo "admin") "true" (print $aggregateTo "edit") "true") $labels | toJson }}
rules:
  - {apiGroups: [oarlock.dev], resources: [tenantplugins], verbs: [create, update, patch, delete, deletecollection]}
  # A tenant can give a plugin's account only what it holds. Kubernetes gives it the same Events only in the core group.
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-tenants-view
  labels: {{ merge (dict (print $aggregateTo "admin") "true" (print $aggregateTo "edit") "true" (print $aggregateTo "view") "true") $labels | toJson }}
rules:
  - {apiGroups: [oarlock.dev], resources: [tenantplugins, tenantplugins/status], verbs: [get, list, watch]}
{{- range $policy, $spec := $tenants.policies }}
  {{- if and $.Release.IsUpgrade (include "oarlock.hasCluster" $) (not (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "tenantpolicies.oarlock.dev")) }}
    {{- fail "the TenantPolicy CRD is missing, and an upgrade cannot bring both it and tenants.policies: first apply the chart's crds/ with kubectl" }}
  {{- end }}
---
apiVersion: oarlock.dev/v1alpha1
kind: TenantPolicy
metadata:
  name: {{ toJson $policy }}
  labels: {{ merge (deepCopy $labels) (include "oarlock.selectedLabels" $ | fromJson) | toJson }}
spec: {{ toJson $spec }}
{{- end }}
{{- else if or $tenants.policies $tenants.webhooks }}
  {{- fail "tenants.enabled is false, so tenants.policies and tenants.webhooks would do nothing: remove them, or switch tenants on" }}
{{- end }}
