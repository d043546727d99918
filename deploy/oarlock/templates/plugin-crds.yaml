{{- /* They hold users' data, so Helm never deletes one. One that something else installed is left to it. */}}
{{- range $plugin, $values := .Values.plugins }}
  {{- if $values.enabled }}
    {{- range $.Files.Get (printf "shipped/%s.crds.yaml" $plugin) | include "oarlock.documents" | fromJsonArray }}
      {{- $live := lookup .apiVersion .kind "" .metadata.name }}
      {{- $release := dig "metadata" "annotations" "meta.helm.sh/release-name" "" $live }}
      {{- $namespace := dig "metadata" "annotations" "meta.helm.sh/release-namespace" "" $live }}
      {{- if or (not $live) (and (eq $release $.Release.Name) (eq $namespace $.Release.Namespace)) }}
        {{- $_ := merge .metadata (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}
---
{{ toYaml . }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
