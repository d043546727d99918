{{- /* What `oarlock rbac` wrote, renamed so that it never collides with roles that a user prints and applies. */}}
{{- $installation := include "oarlock.name" . }}
{{- range $plugin, $values := .Values.plugins }}
  {{- if and $values.enabled (dig "roles" true $values) }}
    {{- $name := printf "%s-shipped-%s" $installation $plugin }}
    {{- range $.Files.Get (printf "shipped/%s.rbac.yaml" $plugin) | include "oarlock.documents" | fromJsonArray }}
      {{- $labels := include "oarlock.labels" $ | fromJson }}
      {{- if eq .kind "ClusterRole" }}
        {{- $_ := set $labels "oarlock.dev/aggregate-to" $installation }}
      {{- else if .roleRef }}
        {{- $_ := set .roleRef "name" $name }}
        {{- $_ := set . "subjects" (include "oarlock.subjects" $ | fromJsonArray) }}
      {{- end }}
      {{- $_ := set .metadata "name" $name }}
      {{- $_ := set .metadata "labels" $labels }}
---
{{ toYaml . }}
    {{- end }}
  {{- end }}
{{- end }}
