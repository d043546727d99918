{{/* Values reach the manifests through toJson, which keeps any text from being read as YAML. */}}

{{/* The installation's name, which its service account and Lease have too. */}}
{{- define "oarlock.name" -}}
{{ ternary .Release.Name (printf "%s-oarlock" .Release.Name) (contains "oarlock" .Release.Name) }}
{{- end }}

{{- define "oarlock.selectorLabels" -}}
{{ dict "app.kubernetes.io/name" "oarlock" "app.kubernetes.io/instance" .Release.Name | toJson }}
{{- end }}

{{- define "oarlock.labels" -}}
{{- $labels := include "oarlock.selectorLabels" . | fromJson -}}
{{ merge $labels (dict "app.kubernetes.io/version" .Chart.AppVersion "app.kubernetes.io/managed-by" .Release.Service) | toJson }}
{{- end }}

{{- define "oarlock.subjects" -}}
{{ list (dict "kind" "ServiceAccount" "name" (include "oarlock.name" .) "namespace" .Release.Namespace) | toJson }}
{{- end }}

{{- define "oarlock.image" -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag }}{{ end }}
{{- end }}

{{/* The default limit has room for the guests, two compilers at their cap of 2Gi, and 1Gi for the host's caches. */}}
{{- define "oarlock.resources" -}}
{{- $guests := mul (regexFind "[0-9]+" .Values.guestMemory) (ternary 1024 1 (hasSuffix "Gi" .Values.guestMemory)) -}}
{{- $default := dict "limits" (dict "memory" (printf "%dMi" (add $guests 5120))) -}}
{{ merge (deepCopy (.Values.resources | default dict)) $default | toJson }}
{{- end }}

{{/* The labels that the selector's KEY=VALUE terms ask for. */}}
{{- define "oarlock.selectedLabels" -}}
{{- $labels := dict -}}
{{- range .Values.selector | default "" | nospace | replace "==" "=" | splitList "," -}}
  {{- if regexMatch "^[^!=]+=[^=]*$" . -}}
    {{- $_ := set $labels (splitList "=" . | first) (splitList "=" . | last) -}}
  {{- end -}}
{{- end -}}
{{ toJson $labels }}
{{- end }}

{{/* The documents in a file's text, as a JSON list. */}}
{{- define "oarlock.documents" -}}
{{- $documents := list -}}
{{- range regexSplit "(?m)^---\\r?$" . -1 -}}
  {{- with fromYaml . -}}
    {{- if .Error }}{{ fail (printf "a file of the chart is not YAML: %s" .Error) }}{{ end -}}
    {{- $documents = append $documents . -}}
  {{- end -}}
{{- end -}}
{{ toJson $documents }}
{{- end }}

{{/* The Plugins that are switched on, with the renderers that they bring, as a JSON object by name. */}}
{{- define "oarlock.plugins" -}}
{{- $plugins := dict -}}
{{- range $name, $values := .Values.plugins -}}
  {{- $file := $.Files.Get (printf "shipped/%s.yaml" $name) -}}
  {{- if or (not $file) (contains "." $name) -}}
    {{- fail (printf "plugins.%s is not a shipped plugin: `helm show values` lists them" $name) -}}
  {{- end -}}
  {{- if $values.enabled -}}
    {{- range include "oarlock.documents" $file | fromJsonArray -}}
      {{- $_ := set $plugins .metadata.name . -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{ toJson $plugins }}
{{- end }}
