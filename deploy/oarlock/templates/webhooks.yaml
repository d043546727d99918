{{- with include "oarlock.webhooks" . | fromJson }}
# The host registers the webhooks themselves, as Plugins come and go.
apiVersion: v1
kind: Service
metadata:
  name: {{ toJson .service }}
  namespace: {{ toJson $.Release.Namespace }}
  labels: {{ include "oarlock.labels" $ }}
spec:
  selector: {{ include "oarlock.selectorLabels" $ }}
  ports:
    - {name: webhooks, port: 443, targetPort: webhooks}
{{- end }}
