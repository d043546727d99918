{{- if and .Values.flowSchema (.Capabilities.APIVersions.Has "flowcontrol.apiserver.k8s.io/v1") }}
{{- $name := include "oarlock.name" . }}
# Without this, the Leases wait at the API server in one queue with every request of every plugin.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: {{ $name }}-lease
  labels: {{ include "oarlock.labels" . }}
spec:
  priorityLevelConfiguration: {name: leader-election}
  # After Kubernetes' own leader elections, and before all service accounts.
  matchingPrecedence: 300
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: {{ include "oarlock.serviceAccountName" . | toJson }}, namespace: {{ toJson .Release.Namespace }}}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [get, create, update, patch]
          namespaces: [{{ toJson .Release.Namespace }}]
{{- end }}
