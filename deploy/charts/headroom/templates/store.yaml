{{- if not .Values.postgres.secret }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "common.metadata" . | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: {{ quote .Values.sqlite.size }}}}
  {{- with .Values.sqlite.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
{{- end }}
