{{- $alerts := .Values.alerts | default dict }}
{{- if $alerts.enabled }}
{{- $name := include "oarlock.name" . }}
{{- if not (or $alerts.selector .Values.metrics.serviceMonitor) }}
  {{- fail "the alerts would find no series: set metrics.serviceMonitor, or give the labels of your own scrape in alerts.selector" }}
{{- end }}
{{- range $key := list "selector" "labels" }}
  {{- range $label, $_ := get $alerts $key | default dict }}
    {{- if not (regexMatch "^[a-zA-Z_][a-zA-Z0-9_]*$" $label) }}
      {{- fail (printf "alerts.%s has %q, which is no Prometheus label: use letters, digits and underscores" $key $label) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- $matchers := list }}
{{- range $label, $value := $alerts.selector | default (dict "job" $name "namespace" .Release.Namespace) }}
  {{- $matchers = append $matchers (printf "%s=%q" $label $value) }}
{{- end }}
{{- /* Prometheus reads a rule's labels as templates. */}}
{{- $labels := dict }}
{{- range $label, $value := $alerts.labels }}
  {{- $_ := set $labels $label (ternary (printf "{{ %q }}" $value) $value (contains "{{" $value)) }}
{{- end }}
{{- $without := $alerts.without | default list }}
{{- $known := list }}
{{- $groups := list }}
{{- range $group := (.Files.Get "monitoring/alerts.yaml" | fromYaml).groups }}
  {{- $rules := list }}
  {{- range $rule := $group.rules }}
    {{- $known = append $known $rule.alert }}
    {{- $_ := set $rule "expr" (replace `job="oarlock"` (join ", " $matchers) $rule.expr) }}
    {{- $_ := set $rule "labels" (merge (deepCopy $labels) $rule.labels) }}
    {{- if not (has $rule.alert $without) }}
      {{- $rules = append $rules $rule }}
    {{- end }}
  {{- end }}
  {{- if $rules }}
    {{- $groups = append $groups (set $group "rules" $rules) }}
  {{- end }}
{{- end }}
{{- range $without }}
  {{- if not (has . $known) }}
    {{- fail (printf "alerts.without has %q, which is none of %s" . (join ", " $known)) }}
  {{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ toJson $name }}
  namespace: {{ toJson .Release.Namespace }}
  labels: {{ merge (include "oarlock.labels" . | fromJson) (.Values.metrics.labels | default dict) | toJson }}
spec:
  groups: {{ toJson $groups }}
{{- end }}
