{{- if not .Values.rbacOnlyFor }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "common.metadata" . | nindent 2 }}
data:
  adapter.yaml: |
    {{- pick .Values "cluster" "oracle" "omni" "timeouts" | toYaml | nindent 4 }}
    {{- if .Values.trustNodeNames }}
    trustNodeNames: true
    {{- end }}
{{- end }}
