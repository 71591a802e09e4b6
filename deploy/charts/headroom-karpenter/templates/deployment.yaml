{{- if not .Values.rbacOnlyFor }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "common.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "common.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "common.selector" . | nindent 8 }}
      {{- $checksum := include (print .Template.BasePath "/configmap.yaml") . | sha256sum }}
      annotations: {{ merge (dict "headroom.dev/config" $checksum) .Values.podAnnotations | toJson }}
    spec:
      {{- include "common.pod" . | nindent 6 }}
      {{- include "common.identity" . | nindent 6 }}
      containers:
        - name: karpenter
          {{- include "common.container" . | nindent 10 }}
          args:
            - --config=/etc/headroom/adapter.yaml
            - --log-format=json
            - --observe={{ .Values.observe }}
            {{- if .Values.kubeconfigSecret }}
            - --kubeconfig=/etc/kube/kubeconfig
            {{- end }}
            - --
            - --leader-election-namespace={{ .Release.Namespace }}
            {{- range $flag, $value := .Values.flags }}
            - {{ printf "--%s=%v" $flag $value | quote }}
            {{- end }}
          env: {{ toJson .Values.env }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          startupProbe: {httpGet: {path: /healthz, port: health}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: health}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: health}, timeoutSeconds: 5}
          volumeMounts:
            - {name: config, mountPath: /etc/headroom, readOnly: true}
            {{- include "common.kubeconfigMount" . | nindent 12 }}
      volumes:
        {{- include "common.configVolume" . | nindent 8 }}
        {{- include "common.kubeconfigVolume" . | nindent 8 }}
{{- end }}
