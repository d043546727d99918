{{- /*
Deleting a CRD deletes users' data, so the plugins' CRDs lie in their subcharts' crds/ folders, outside the rendering.
Helm reads those only at the first install. This brings the CRD of a plugin that is switched on later, and keeps up one
that the release owns. It renders nothing without a cluster, where lookup is empty.
*/}}
{{- if lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "plugins.oarlock.dev" }}
  {{- range $plugin, $subchart := .Subcharts }}
    {{- range $subchart.Files.Get (printf "crds/%s.crds.yaml" $plugin) | include "oarlock.documents" | fromJsonArray }}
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
