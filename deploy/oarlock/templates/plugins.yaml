{{- $accounts := include "oarlock.accounts" . | fromJson }}
{{- range $name, $plugin := include "oarlock.plugins" . | fromJson }}
  {{- $values := get $.Values.plugins $name | default dict }}
  {{- /* An override replaces the whole field: merged grants would allow more than was written. */}}
  {{- range $key, $value := omit $values "enabled" "roles" "serviceAccount" "labels" "annotations" "publicKeys" "identities" "trustedRoot" "signature" "bundle" }}
    {{- $_ := set $plugin.spec $key (deepCopy $value) }}
  {{- end }}
  {{- if eq $name "etcd-cluster" }}
    {{- $image := include "oarlock.image" (merge (deepCopy $.Values.image) (dict "tag" $.Chart.AppVersion)) }}
    {{- $config := deepCopy ($values.config | default dict) }}
    {{- $_ := set $config "agentImage" (dig "agentImage" $image $config) }}
    {{- $_ := set $plugin.spec "config" $config }}
  {{- end }}
  {{- /* A server-side apply that empties a map makes a null of it, which the API server refuses. */}}
  {{- if not $plugin.spec.config }}
    {{- $_ := unset $plugin.spec "config" }}
  {{- end }}
  {{- with get $accounts.given $name }}
    {{- $_ := set $plugin.spec "serviceAccount" . }}
  {{- end }}
  {{- $module := merge $plugin.spec.module (pick $values "publicKeys" "identities" "trustedRoot" "signature" "bundle") }}
  {{- if and $.Values.requireSignatures (not (and (or $module.publicKeys $module.identities) (or $module.signature $module.bundle $module.oci))) }}
    {{- fail (printf "requireSignatures would refuse %s: set plugins.%s.publicKeys or .identities%s" $name $name (ternary ", and .signature or .bundle" "" (empty $module.oci))) }}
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
