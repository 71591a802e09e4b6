{{/* Grants the rules of some files in rules/. Takes root and files, and for a hook, suffix and annotations. */}}
{{- define "common.rbac" -}}
{{- $root := .root }}
{{- $name := print (include "common.name" $root) (.suffix | default "") }}
{{- $namespace := $root.Release.Namespace }}
{{- $metadata := dict "name" $name "namespace" $namespace "annotations" (.annotations | default dict) }}
{{- $subject := dict "kind" "ServiceAccount" "name" $name "namespace" $namespace }}
{{- if $root.Values.rbacOnlyFor }}
{{- $subject = dict "kind" "User" "name" $root.Values.rbacOnlyFor }}
{{- else }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{ toJson $metadata }}
{{- end }}
{{- range $scope, $kind := dict "cluster" "ClusterRole" "namespace" "Role" }}
{{- $rules := list }}
{{- range $.files }}
{{- $rules = concat $rules (get (printf "rules/%s.yaml" . | $root.Files.Get | fromYaml) $scope | default list) }}
{{- end }}
{{- $own := eq $scope "cluster" | ternary (set (omit $metadata "namespace") "name" (printf "%s:%s" $namespace $name)) $metadata }}
{{- if $rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{ toJson $own }}
rules:
  {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{ toJson $own }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $own.name }}}
subjects: [{{ toJson $subject }}]
{{- end }}
{{- end }}
{{- end }}
