{{- if or .Values.rbacOnlyFor (not (include "common.outside" .)) }}
{{- include "common.rbac" (dict "root" . "files" (list "autoscaler" "adapter")) }}
{{- end }}
