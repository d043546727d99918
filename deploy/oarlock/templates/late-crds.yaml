{{- /*
Deleting a CRD deletes users' data, so the CRDs lie in crds/ folders, outside the rendering. Helm reads those only at the
first install. This brings the CRD of a plugin that is switched on later, or of the whole chart if a parent switches it on
later, and keeps up one that the release owns. It renders nothing without a cluster, where lookup is empty.
*/}}
{{- $hasPluginCrd := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "plugins.oarlock.dev" }}
{{- if or $hasPluginCrd (and .Release.IsUpgrade (include "oarlock.hasCluster" .)) }}
  {{- if and (not $hasPluginCrd) (include "oarlock.plugins" . | fromJson) }}
    {{- fail "the Plugin CRD is missing, and an upgrade cannot bring both it and Plugins: upgrade once with no plugin switched on, or apply the chart's crds/ with kubectl" }}
  {{- end }}
  {{- $files := list (.Files.Get "crds/plugins.yaml") }}
  {{- range $plugin, $subchart := .Subcharts }}
    {{- $files = append $files ($subchart.Files.Get (printf "crds/%s.crds.yaml" $plugin)) }}
  {{- end }}
  {{- range $files }}
    {{- range include "oarlock.documents" . | fromJsonArray }}
      {{- $live := lookup .apiVersion .kind "" .metadata.name }}
      {{- $release := dig "metadata" "annotations" "meta.helm.sh/release-name" "" $live }}
      {{- $namespace := dig "metadata" "annotations" "meta.helm.sh/release-namespace" "" $live }}
      {{- if or (not $live) (and (eq $release $.Release.Name) (eq $namespace $.Release.Namespace)) }}
---
{{ toYaml . }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
