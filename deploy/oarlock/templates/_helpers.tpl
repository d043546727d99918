{{/* Values reach the manifests through toJson, which keeps any text from being read as YAML. */}}

{{/* In a subchart, this is its alias, so that one parent can hold several installations. */}}
{{- define "oarlock.appName" -}}
{{ .Values.nameOverride | default (.Chart.Name | kebabcase | replace "_" "-") }}
{{- end }}

{{/* The installation's name, which its Lease has too. */}}
{{- define "oarlock.name" -}}
{{- $app := include "oarlock.appName" . -}}
{{- $isImplied := and (eq $app "oarlock") (contains $app .Release.Name) -}}
{{- $name := .Values.fullnameOverride | default (ternary .Release.Name (printf "%s-%s" .Release.Name $app) $isImplied) -}}
{{- if gt (len $name) 63 -}}
  {{- fail (printf "the installation's name %s has over 63 characters: set fullnameOverride to a shorter one" $name) -}}
{{- end -}}
{{ $name }}
{{- end }}

{{- define "oarlock.serviceAccountName" -}}
{{- $account := .Values.serviceAccount | default dict -}}
{{- if not (or $account.name (dig "create" true $account)) -}}
  {{- fail "serviceAccount.create is false: set serviceAccount.name to the account that gets the host's roles" -}}
{{- end -}}
{{ $account.name | default (include "oarlock.name" .) }}
{{- end }}

{{/* The Service and the given Secret as a JSON object, which is empty if webhooks are off. */}}
{{- define "oarlock.webhooks" -}}
{{- $values := .Values.webhooks | default dict -}}
{{- $webhooks := dict -}}
{{- if dig "enabled" true $values -}}
  {{- $prefix := include "oarlock.name" . -}}
  {{- /* A Service's name has at most 63 characters. `oarlock manifests` shortens it alike. */ -}}
  {{- if gt (len $prefix) 54 -}}
    {{- $prefix = printf "%s-%s" (trunc 45 $prefix) (sha256sum $prefix | trunc 8) -}}
  {{- end -}}
  {{- $webhooks = dict "service" (printf "%s-webhooks" $prefix) "secret" $values.secret -}}
{{- end -}}
{{ toJson $webhooks }}
{{- end }}

{{/* Not empty if the host runs TenantPlugins. */}}
{{- define "oarlock.hasTenants" -}}
{{ if dig "enabled" true (.Values.tenants | default dict) }}true{{ end }}
{{- end }}

{{/* Not empty if Helm itself installs what is rendered. Then lookup works, and hooks are not taken for objects. */}}
{{- define "oarlock.hasCluster" -}}
{{ if lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" "cluster-admin" }}true{{ end }}
{{- end }}

{{- define "oarlock.selectorLabels" -}}
{{ dict "app.kubernetes.io/name" (include "oarlock.appName" .) "app.kubernetes.io/instance" .Release.Name | toJson }}
{{- end }}

{{- define "oarlock.labels" -}}
{{- $labels := include "oarlock.selectorLabels" . | fromJson -}}
{{ merge $labels (dict "app.kubernetes.io/version" .Chart.AppVersion "app.kubernetes.io/managed-by" .Release.Service) | toJson }}
{{- end }}

{{- define "oarlock.subjects" -}}
{{ list (dict "kind" "ServiceAccount" "name" (include "oarlock.serviceAccountName" .) "namespace" .Release.Namespace) | toJson }}
{{- end }}

{{- define "oarlock.image" -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag }}{{ end }}
{{- end }}

{{/* The default limit has room for the guests, two compilers at their cap of 3Gi, and 2Gi for the host's caches. */}}
{{- define "oarlock.resources" -}}
{{- $guests := mul (regexFind "[0-9]+" .Values.guestMemory) (ternary 1024 1 (hasSuffix "Gi" .Values.guestMemory)) -}}
{{- $default := dict "limits" (dict "memory" (printf "%dMi" (add $guests 8192))) -}}
{{ merge (deepCopy (.Values.resources | default dict)) $default | toJson }}
{{- end }}

{{/* Of a list of defaults and values: each value replaces its default as a whole, and null removes it. */}}
{{- define "oarlock.overlay" -}}
{{- $result := first . -}}
{{- range $key, $value := last . | default dict -}}
  {{- $_ := set $result $key $value -}}
  {{- if kindIs "invalid" $value }}{{ $_ := unset $result $key }}{{ end -}}
{{- end -}}
{{ toJson $result }}
{{- end }}

{{/* It names no user or group, since OpenShift assigns those and refuses others. Elsewhere the image's apply. */}}
{{- define "oarlock.podSecurityContext" -}}
{{- $defaults := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") -}}
{{- if .Values.cacheVolume -}}
  {{- /* Only on the first mount: a group makes files writable by it, and the host refuses such a cache. */ -}}
  {{- $_ := set $defaults "fsGroupChangePolicy" "OnRootMismatch" -}}
  {{- if not (.Capabilities.APIVersions.Has "security.openshift.io/v1") -}}
    {{- $_ := set $defaults "fsGroup" 65532 -}}
  {{- end -}}
{{- end -}}
{{ include "oarlock.overlay" (list $defaults .Values.podSecurityContext) }}
{{- end }}

{{- define "oarlock.securityContext" -}}
{{- $defaults := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) -}}
{{ include "oarlock.overlay" (list $defaults .Values.securityContext) }}
{{- end }}

{{/* The labels that the selector's KEY=VALUE terms ask for. */}}
{{- define "oarlock.selectedLabels" -}}
{{- $labels := dict -}}
{{- range .Values.selector | default "" | nospace | replace "==" "=" | splitList "," -}}
  {{- if regexMatch "^[^!=]+=[^=]*$" . -}}
    {{- $_ := set $labels (splitList "=" . | first) (splitList "=" . | last) -}}
  {{- end -}}
{{- end -}}
{{ toJson $labels }}
{{- end }}

{{/* The documents in a file's text, as a JSON list. */}}
{{- define "oarlock.documents" -}}
{{- $documents := list -}}
{{- range regexSplit "(?m)^---\\r?$" . -1 -}}
  {{- with fromYaml . -}}
    {{- if .Error }}{{ fail (printf "a file of the chart is not YAML: %s" .Error) }}{{ end -}}
    {{- $documents = append $documents . -}}
  {{- end -}}
{{- end -}}
{{ toJson $documents }}
{{- end }}

{{/* The Plugins that are switched on, with the renderers that they bring, as a JSON object by name. */}}
{{- define "oarlock.plugins" -}}
{{- $plugins := dict -}}
{{- range $name, $values := .Values.plugins -}}
  {{- $file := $.Files.Get (printf "shipped/%s.yaml" $name) -}}
  {{- if or (not $file) (contains "." $name) -}}
    {{- fail (printf "plugins.%s is not a shipped plugin: `helm show values` lists them" $name) -}}
  {{- end -}}
  {{- if $values.enabled -}}
    {{- range include "oarlock.documents" $file | fromJsonArray -}}
      {{- $_ := set $plugins .metadata.name . -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{ toJson $plugins }}
{{- end }}
