{{- $policy := .Values.networkPolicy | default dict }}
{{- if $policy.enabled }}
{{- if and .Values.metrics.serviceMonitor (not $policy.metricsFrom) }}
  {{- fail "the NetworkPolicy would keep Prometheus out: name its pods in networkPolicy.metricsFrom" }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "oarlock.name" . | toJson }}
  namespace: {{ toJson .Release.Namespace }}
  labels: {{ include "oarlock.labels" . }}
spec:
  podSelector:
    matchLabels: {{ include "oarlock.selectorLabels" . }}
  policyTypes: [Ingress, Egress]
  {{- $hasWebhooks := include "oarlock.webhooks" . | fromJson }}
  {{- /* A rule with no peers admits everyone. The kubelet's probes need no rule. */}}
  {{- if or $policy.metricsFrom $hasWebhooks }}
  ingress:
    {{- with $policy.metricsFrom }}
    - from: {{ toJson . }}
      ports: [{port: 8080, protocol: TCP}]
    {{- end }}
    {{- if $hasWebhooks }}
    # The API server is often no pod, and its addresses differ from cluster to cluster.
    - ports: [{port: 9443, protocol: TCP}]
      {{- with $policy.webhooksFrom }}
      from: {{ toJson . }}
      {{- end }}
    {{- end }}
  {{- end }}
  egress:
    {{- range $policy.egress }}
    - {{ toJson . }}
    {{- end }}
    {{- if $policy.egress }}
    # OpenShift's DNS pods listen on 5353.
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}, {port: 5353, protocol: UDP}, {port: 5353, protocol: TCP}]
    {{- else }}
    # All, also in a namespace that denies by default.
    - {}
    {{- end }}
{{- end }}
