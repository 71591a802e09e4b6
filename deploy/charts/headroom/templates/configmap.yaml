apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "common.metadata" . | nindent 2 }}
data:
  headroom.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
