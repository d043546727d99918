{{- /*
The role that gathers those of the user's own Plugins.

When a gathered role goes, Kubernetes rewrites this one by server-side apply. If this one was deleted in the same moment,
that makes it anew, without the marks by which Helm knows its own, and Helm refuses the next install. So the chart's own
roles are not gathered. A parent chart's may be, and the hooks below are for that.
*/}}
{{- $installation := include "oarlock.name" . }}
{{- $name := printf "%s-plugins" $installation }}
{{- $live := lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" $name }}
{{- $managers := list }}
{{- range dig "metadata" "managedFields" list $live }}
  {{- $managers = append $managers .manager }}
{{- end }}
{{- $isRemnant := and (deepEqual $managers (list "clusterrole-aggregation-controller")) (not $live.aggregationRule) }}
# Kubernetes fills in the rules.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ toJson $name }}
  labels: {{ include "oarlock.labels" . }}
  {{- if $isRemnant }}
  # Only a hook may replace what the release does not own. These marks let the next upgrade adopt it.
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
    meta.helm.sh/release-name: {{ toJson .Release.Name }}
    meta.helm.sh/release-namespace: {{ toJson .Release.Namespace }}
  {{- end }}
aggregationRule:
  clusterRoleSelectors:
    - matchLabels: {oarlock.dev/aggregate-to: {{ toJson $installation }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ toJson $name }}
  labels: {{ include "oarlock.labels" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ toJson $name }}}
subjects: {{ include "oarlock.subjects" . }}
{{- if include "oarlock.hasCluster" . }}
---
# After an uninstall, Helm deletes whatever has this name, creates this, and deletes it too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ toJson $name }}
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
{{- end }}
