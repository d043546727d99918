{{/* Not empty while a pod runs whose host would refuse a Plugin that has a service account. */}}
{{- define "oarlock.hasOldHost" -}}
{{- $selected := include "oarlock.selectorLabels" . | fromJson -}}
{{- if .Release.IsUpgrade -}}
  {{- range (lookup "v1" "Pod" .Release.Namespace "").items -}}
    {{- $labels := .metadata.labels | default dict -}}
    {{- $isHost := deepEqual (pick $labels "app.kubernetes.io/name" "app.kubernetes.io/instance") $selected -}}
    {{- $hasEnded := has .status.phase (list "Succeeded" "Failed") -}}
    {{- if and $isHost (not $hasEnded) (not .metadata.deletionTimestamp) (not (hasKey $labels "oarlock.dev/accounts")) -}}
      true
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/*
The accounts of the Plugins that are switched on, as a JSON object. `given` has them by the Plugin's name, `own` lists the
Plugins whose account the chart makes, and `postponed` those that get theirs once no old host runs.
*/}}
{{- define "oarlock.accounts" -}}
{{- $given := dict -}}
{{- $own := list -}}
{{- $postponed := list -}}
{{- $crd := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "plugins.oarlock.dev" -}}
{{- $hasOldHost := include "oarlock.hasOldHost" . -}}
{{- range $name, $shipped := include "oarlock.plugins" . | fromJson -}}
  {{- $values := get $.Values.plugins $name | default dict -}}
  {{- $choice := $values.serviceAccount -}}

  {{- if kindIs "invalid" $choice -}}
    {{- /* A renderer makes no request, and roles that the chart did not make are bound to the host. */ -}}
    {{- $choice = and (not (empty $shipped.spec.grants)) (dig "roles" true $values) -}}
    {{- $live := dict -}}
    {{- /* At an install the CRD may be too new to be served, which makes a lookup fail. */ -}}
    {{- if and $choice $crd $.Release.IsUpgrade -}}
      {{- $live = lookup $shipped.apiVersion "Plugin" "" $name -}}
    {{- end -}}
    {{- if and $live (not $live.spec.serviceAccount) -}}
      {{- if $values.grants -}}
        {{- fail (printf "plugins.%s has grants of your own, and its new service account would lack any role that you gave the host for them. If the chart's roles cover them, set plugins.%s.serviceAccount to true. To go on acting as the host, set it to false" $name $name) -}}
      {{- end -}}
      {{- if $hasOldHost -}}
        {{- $choice = false -}}
        {{- $postponed = append $postponed $name -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}

  {{- if kindIs "map" $choice -}}
    {{- $_ := set $given $name (dict "namespace" ($choice.namespace | default $.Release.Namespace) "name" $choice.name) -}}
  {{- else if $choice -}}
    {{- $_ := set $given $name (dict "namespace" $.Release.Namespace "name" (printf "%s-shipped-%s" (include "oarlock.name" $) $name)) -}}
    {{- $own = append $own $name -}}
  {{- end -}}
{{- end -}}

{{- /* An older CRD would drop the field, and the plugin would act as a host that no longer has its roles. */ -}}
{{- if and $crd $given -}}
  {{- if not (dig "schema" "openAPIV3Schema" "properties" "spec" "properties" "serviceAccount" "" (first $crd.spec.versions)) -}}
    {{- fail "the cluster's Plugin CRD is too old for spec.serviceAccount, and Helm does not upgrade it: first run `kubectl apply --server-side --force-conflicts -f CHART/crds`" -}}
  {{- end -}}
{{- end -}}
{{ dict "given" $given "own" $own "postponed" $postponed | toJson }}
{{- end }}

{{/* A role and its binding, of a dict with `metadata`, `rules` and `subjects`. With no namespace, it is a ClusterRole. */}}
{{- define "oarlock.boundRole" -}}
{{- $kind := ternary "Role" "ClusterRole" (hasKey .metadata "namespace") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{ toJson .metadata }}
rules: {{ toJson .rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{ toJson .metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ toJson .metadata.name }}}
subjects: {{ toJson .subjects }}
{{- end }}
