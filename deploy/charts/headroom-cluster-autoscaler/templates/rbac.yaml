{{- if or .Values.rbacOnlyFor (not .Values.kubeconfigSecret) }}
{{- include "common.rbac" (dict "root" . "files" (list "autoscaler" "adapter")) }}
{{- end }}
