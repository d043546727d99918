{{- range $name, $plugin := include "oarlock.plugins" . | fromJson }}
  {{- $values := get $.Values.plugins $name | default dict }}
  {{- if and $.Values.requireSignatures (not (and $values.publicKeys $values.signature)) }}
    {{- fail (printf "requireSignatures would refuse %s: set plugins.%s.publicKeys and .signature" $name $name) }}
  {{- end }}
  {{- /* An override replaces the whole field: merged grants would allow more than was written. */}}
  {{- range $key, $value := pick $values "config" "grants" "limits" "namespaces" "namespaceSelector" "rollout" "suspend" }}
    {{- $_ := set $plugin.spec $key $value }}
  {{- end }}
  {{- $_ := merge $plugin.spec.module (pick $values "publicKeys" "signature") }}
  {{- $labels := merge (include "oarlock.labels" $ | fromJson) ($values.labels | default dict) (include "oarlock.selectedLabels" $ | fromJson) }}
---
apiVersion: {{ $plugin.apiVersion }}
kind: Plugin
metadata:
  name: {{ toJson $name }}
  labels: {{ toJson $labels }}
spec: {{ toJson $plugin.spec }}
{{- end }}
