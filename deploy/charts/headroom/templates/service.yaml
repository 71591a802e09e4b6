apiVersion: v1
kind: Service
metadata:
  {{- include "common.metadata" . | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "common.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 7480, targetPort: http}
    - {name: grpc, port: 7481, targetPort: grpc}
