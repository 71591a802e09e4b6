{{- if not .Values.rbacOnlyFor }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "common.metadata" . | nindent 2 }}
spec:
  # Two adapters would each drain nodes for the same debt.
  replicas: 1
  strategy: {type: Recreate}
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
        - name: adapter
          {{- include "common.container" . | nindent 10 }}
          args: [--config=/etc/headroom/adapter.yaml, --log-format=json, --observe={{ .Values.observe }}]
          env: {{ toJson .Values.env }}
          ports: [{name: metrics, containerPort: 8087}]
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}}
          volumeMounts:
            - {name: config, mountPath: /etc/headroom, readOnly: true}
            {{- include "common.kubeconfigMount" . | nindent 12 }}
            {{- if .Values.accessFromOmni }}
            - {name: from-omni, mountPath: /etc/kube}
            {{- end }}
        - name: autoscaler
          image: {{ include "autoscaler.image" . | quote }}
          resources: {{ toJson .Values.autoscaler.resources }}
          {{- include "common.restricted" . | nindent 10 }}
          command: [/cluster-autoscaler]
          args:
            - --cloud-provider=externalgrpc
            - --cloud-config=/etc/autoscaler/cloud.yaml
            - --namespace={{ if .Values.accessFromOmni }}kube-system{{ else }}{{ .Release.Namespace }}{{ end }}
            {{- if include "common.outside" . }}
            - --kubeconfig=/etc/kube/kubeconfig
            {{- end }}
            {{- range $flag, $value := .Values.autoscaler.flags }}
            - {{ printf "--%s=%v" $flag $value | quote }}
            {{- end }}
          ports: [{name: autoscaler, containerPort: 8085}]
          livenessProbe: {httpGet: {path: /health-check, port: autoscaler}, timeoutSeconds: 5}
          volumeMounts:
            - {name: cloud, mountPath: /etc/autoscaler, readOnly: true}
            {{- include "common.kubeconfigMount" . | nindent 12 }}
            {{- if .Values.accessFromOmni }}
            - {name: from-omni, mountPath: /etc/kube, readOnly: true}
            {{- end }}
      volumes:
        {{- if .Values.accessFromOmni }}
        - name: from-omni
          emptyDir: {medium: Memory, sizeLimit: 4Mi}
        {{- end }}
        {{- include "common.configVolume" . | nindent 8 }}
        {{- include "common.kubeconfigVolume" . | nindent 8 }}
        - name: cloud
          configMap: {name: {{ include "common.name" . }}}
{{- end }}
