{{- $accounts := include "oarlock.accounts" . | fromJson }}
{{- range $name, $plugin := include "oarlock.plugins" . | fromJson }}
  {{- $values := get $.Values.plugins $name | default dict }}
  {{- /* An override replaces the whole field: merged grants would allow more than was written. */}}
  {{- range $key, $value := omit $values "enabled" "roles" "serviceAccount" "labels" "annotations" "publicKeys" "signature" }}
    {{- $_ := set $plugin.spec $key (deepCopy $value) }}
  {{- end }}
  {{- with get $accounts.given $name }}
    {{- $_ := set $plugin.spec "serviceAccount" . }}
  {{- end }}
  {{- $module := merge $plugin.spec.module (pick $values "publicKeys" "signature") }}
  {{- if and $.Values.requireSignatures (not (and $module.publicKeys (or $module.signature $module.oci))) }}
    {{- fail (printf "requireSignatures would refuse %s: set plugins.%s.publicKeys%s" $name $name (ternary " and .signature" "" (empty $module.oci))) }}
  {{- end }}
  {{- $labels := merge (include "oarlock.labels" $ | fromJson) ($values.labels | default dict) (include "oarlock.selectedLabels" $ | fromJson) }}
---
apiVersion: {{ $plugin.apiVersion }}
kind: Plugin
metadata:
  name: {{ toJson $name }}
  labels: {{ toJson $labels }}
  {{- with $values.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec: {{ toJson $plugin.spec }}
{{- end }}
