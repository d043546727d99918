{{- if .Values.podDisruptionBudget }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "oarlock.name" . | toJson }}
  namespace: {{ toJson .Release.Namespace }}
  labels: {{ include "oarlock.labels" . }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{ include "oarlock.selectorLabels" . }}
{{- end }}
