{{- if .Values.rbacOnlyFor }}
{{- include "common.rbac" (dict "root" . "files" (.Values.crds | ternary (list "karpenter" "crds") (list "karpenter"))) }}
{{- else if not .Values.kubeconfigSecret }}
{{- include "common.rbac" (dict "root" . "files" (list "karpenter")) }}
{{- end }}
