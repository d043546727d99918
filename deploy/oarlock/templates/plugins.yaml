{{- $accounts := include "oarlock.accounts" . | fromJson }}
{{- $hasOldHost := include "oarlock.hasOldHost" . }}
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
  {{- with get $accounts.given $name }}
    {{- $_ := set $plugin.spec "serviceAccount" . }}
  {{- end }}
  {{- $module := merge $plugin.spec.module (pick $values "publicKeys" "identities" "trustedRoot" "signature" "bundle") }}
  {{- /* An undo sets this field. If the chart did not, that pin would outlast every upgrade. */}}
  {{- if and (or $module.file $module.configMap) (not $module.sha256) (not $hasOldHost) }}
    {{- $_ := set $module "sha256" "any" }}
  {{- end }}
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
