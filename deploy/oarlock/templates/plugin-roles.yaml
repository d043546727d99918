{{- /*
What `oarlock rbac` wrote, renamed so that it never collides with roles that a user prints and applies.
Each has a binding of its own: aggregated-role.yaml says why.
*/}}
{{- $installation := include "oarlock.name" . }}
{{- $labels := include "oarlock.labels" . | fromJson }}
{{- range $plugin, $values := .Values.plugins }}
  {{- if and $values.enabled (dig "roles" true $values) }}
    {{- $name := printf "%s-shipped-%s" $installation $plugin }}
    {{- $isConfined := and (not (empty $values.namespaces)) (empty $values.namespaceSelector) }}
    {{- $file := printf "shipped/%s.%s.yaml" $plugin (ternary "rbac-confined" "rbac" $isConfined) }}
    {{- $rulesByNamespace := dict }}
    {{- range $role := $.Files.Get $file | include "oarlock.documents" | fromJsonArray }}
      {{- if eq $role.kind "ClusterRole" }}
        {{- $metadata := dict "name" (printf "%s-global" $name) "labels" $labels }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{ toJson $metadata }}
rules: {{ toJson $role.rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{ toJson $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ toJson $metadata.name }}}
subjects: {{ include "oarlock.subjects" $ }}
      {{- else if eq $role.kind "Role" }}
        {{- $stated := $role.metadata.namespace }}
        {{- range $namespace := ternary $values.namespaces (list $stated) (eq $stated "each-namespace") }}
          {{- $rules := concat (get $rulesByNamespace $namespace | default list) $role.rules | uniq }}
          {{- $_ := set $rulesByNamespace $namespace $rules }}
        {{- end }}
      {{- end }}
    {{- end }}
    {{- range $namespace, $rules := $rulesByNamespace }}
      {{- $metadata := dict "name" $name "namespace" $namespace "labels" $labels }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ toJson $metadata }}
rules: {{ toJson $rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ toJson $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ toJson $name }}}
subjects: {{ include "oarlock.subjects" $ }}
    {{- end }}
  {{- end }}
{{- end }}
