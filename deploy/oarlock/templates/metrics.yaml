{{- $labels := merge (include "oarlock.labels" . | fromJson) (.Values.metrics.labels | default dict) }}
{{- $metadata := dict "name" (include "oarlock.name" .) "namespace" .Release.Namespace "labels" $labels }}
{{- if or .Values.metrics.service .Values.metrics.serviceMonitor }}
apiVersion: v1
kind: Service
metadata: {{ toJson $metadata }}
spec:
  selector: {{ include "oarlock.selectorLabels" . }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
{{- end }}
{{- if .Values.metrics.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{ toJson $metadata }}
spec:
  selector:
    matchLabels: {{ include "oarlock.selectorLabels" . }}
  endpoints:
    - port: metrics
{{- end }}
