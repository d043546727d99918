{{- /*
The shipped plugins' accounts, and the roles that `oarlock rbac` wrote for them, renamed so that they never collide with
roles that a user prints and applies. Each has a binding of its own: aggregated-role.yaml says why.
*/}}
{{- $installation := include "oarlock.name" . }}
{{- $labels := include "oarlock.labels" . | fromJson }}
{{- $host := include "oarlock.subjects" . | fromJsonArray }}
{{- $accounts := include "oarlock.accounts" . | fromJson }}
{{- range $plugin, $_ := include "oarlock.plugins" . | fromJson }}
  {{- $values := get $.Values.plugins $plugin | default dict }}
  {{- $name := printf "%s-shipped-%s" $installation $plugin }}
  {{- $account := get $accounts.given $plugin }}
  {{- if has $plugin $accounts.own }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{ merge (dict "labels" $labels) $account | toJson }}
# The host acts as it without a token.
automountServiceAccountToken: false
  {{- end }}

  {{- if dig "roles" true $values }}
    {{- $actor := $host }}
    {{- with $account }}
      {{- $actor = list (merge (dict "kind" "ServiceAccount") .) }}
      {{- $rule := dict "apiGroups" (list "") "resources" (list "serviceaccounts") "resourceNames" (list .name) "verbs" (list "get" "impersonate") }}
      {{- $metadata := dict "name" (printf "%s-impersonate" $name) "namespace" .namespace "labels" $labels }}
      {{- include "oarlock.boundRole" (dict "metadata" $metadata "rules" (list $rule) "subjects" $host) }}
    {{- end }}

    {{- $isConfined := and (not (empty $values.namespaces)) (empty $values.namespaceSelector) }}
    {{- $file := printf "shipped/%s.%s.yaml" $plugin (ternary "rbac-confined" "rbac-account" $isConfined) }}
    {{- $printed := $.Files.Get $file | include "oarlock.documents" | fromJsonArray }}
    {{- $ofActor := dict "printed" (printf "oarlock:plugin:%s:account" $plugin) "name" $name "subjects" $actor }}
    {{- $ofHost := dict "printed" (printf "oarlock-plugin-%s" $plugin) "name" (printf "%s-host" $name) "subjects" $host }}
    {{- range $part := list $ofActor $ofHost }}
      {{- $rulesByNamespace := dict }}
      {{- range $role := $printed }}
        {{- if and $role.rules (eq $role.metadata.name $part.printed) }}
          {{- $stated := $role.metadata.namespace | default "" }}
          {{- range $namespace := ternary $values.namespaces (list $stated) (eq $stated "each-namespace") }}
            {{- $rules := concat (get $rulesByNamespace $namespace | default list) $role.rules | uniq }}
            {{- $_ := set $rulesByNamespace $namespace $rules }}
          {{- end }}
        {{- end }}
      {{- end }}
      {{- range $namespace, $rules := $rulesByNamespace }}
        {{- $metadata := dict "name" (printf "%s-global" $part.name) "labels" $labels }}
        {{- if $namespace }}
          {{- $metadata = dict "name" $part.name "namespace" $namespace "labels" $labels }}
        {{- end }}
        {{- include "oarlock.boundRole" (dict "metadata" $metadata "rules" $rules "subjects" $part.subjects) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
