{{- $policy := .Values.networkPolicy | default dict }}
{{- if dig "enabled" true $policy }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "oarlock.name" . | toJson }}
  namespace: {{ toJson .Release.Namespace }}
  labels: {{ include "oarlock.labels" . }}
spec:
  podSelector:
    matchLabels: {{ include "oarlock.selectorLabels" . }}
  {{- /* A rule with no peers admits everyone. The kubelet's probes need no rule. */}}
  ingress:
    - ports: [{port: 8080, protocol: TCP}]
      {{- with $policy.metricsFrom }}
      from: {{ toJson . }}
      {{- else }}
      from:
        - podSelector: {}
        - namespaceSelector: {matchLabels: {metrics: enabled}}
        - namespaceSelector:
            matchExpressions:
              - key: kubernetes.io/metadata.name
                operator: In
                values: [monitoring, openshift-monitoring, openshift-user-workload-monitoring]
      {{- end }}
    {{- if include "oarlock.webhooks" . | fromJson }}
    # The API server is often no pod, and its addresses differ from cluster to cluster.
    - ports: [{port: 9443, protocol: TCP}]
      {{- with $policy.webhooksFrom }}
      from: {{ toJson . }}
      {{- end }}
    {{- end }}
  {{- if $policy.egress }}
  policyTypes: [Ingress, Egress]
  egress:
    {{- range $policy.egress }}
    - {{ toJson . }}
    {{- end }}
    # OpenShift's DNS pods listen on 5353.
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}, {port: 5353, protocol: UDP}, {port: 5353, protocol: TCP}]
  {{- else }}
  policyTypes: [Ingress]
  {{- end }}
{{- end }}
