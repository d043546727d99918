{{- $values := .Values.dashboard | default dict }}
{{- if $values.enabled }}
{{- $name := include "oarlock.name" . }}
{{- /* Grafana stops updating dashboards that share a uid or a title, and its sidecar keeps all files in one folder. */}}
{{- $dashboard := .Files.Get "monitoring/dashboard.json" | fromJson }}
{{- if ne $name "oarlock" }}
  {{- $_ := set $dashboard "uid" (printf "oarlock-%s" (sha256sum $name | trunc 16)) }}
  {{- $_ := set $dashboard "title" (printf "Oarlock (%s)" $name) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ $values.namespace | default .Release.Namespace | toJson }}
  labels: {{ merge (include "oarlock.labels" . | fromJson) ($values.labels | default (dict "grafana_dashboard" "1")) | toJson }}
  {{- with $values.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
data:
  {{ $name }}.json: {{ toJson $dashboard | toJson }}
{{- end }}
