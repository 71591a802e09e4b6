{{- $postgres := .Values.postgres.secret }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "common.metadata" . | nindent 2 }}
spec:
  replicas: {{ if $postgres }}{{ .Values.postgres.replicas }}{{ else }}1{{ end }}
  # A new oracle is not Ready until the old one has let go of the store.
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "common.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "common.selector" . | nindent 8 }}
      {{- /* The keys that are left out are reloaded without a restart. */}}
      {{- $checksum := omit .Values.config "timezone" "lead" "clusters" "freezes" "notifications" "tokens" | toJson | sha256sum }}
      annotations: {{ merge (dict "headroom.dev/config" $checksum) .Values.podAnnotations | toJson }}
    spec:
      {{- include "common.pod" . | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: headroom
          {{- if include "store.node" . }}
          image: {{ include "common.image" . }}
          resources: {{ toJson .Values.resources }}
          # The node makes the store's directory for root, and fsGroup does not apply to it.
          {{- $root := dict "securityContext" (dict "runAsUser" 0 "runAsNonRoot" false) }}
          {{- include "common.restricted" . | fromYaml | merge $root | toYaml | nindent 10 }}
          {{- else }}
          {{- include "common.container" . | nindent 10 }}
          {{- end }}
          args: [serve, --config=/etc/headroom/headroom.yaml, --log-format=json]
          env:
            - {name: HEADROOM_LISTEN, value: ":7480"}
            - {name: HEADROOM_GRPC_LISTEN, value: ":7481"}
            {{- if $postgres }}
            # The file follows a new password. The variable is for an image of the first release, which reads no such file.
            - {name: HEADROOM_STORE_FILE, value: {{ printf "/etc/store/%s" .Values.postgres.key | quote }}}
            - name: HEADROOM_STORE
              valueFrom: {secretKeyRef: {name: {{ quote $postgres }}, key: {{ quote .Values.postgres.key }}}}
            {{- else }}
            - {name: HEADROOM_STORE, value: /data/headroom.db}
            {{- end }}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: http, containerPort: 7480}
            - {name: grpc, containerPort: 7481}
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ if .Values.config.tls }}HTTPS{{ else }}HTTP{{ end }}}
            timeoutSeconds: 5
            failureThreshold: 6
          # Only the leader opens this port. /readyz would also hide an oracle that can say why it is stale.
          readinessProbe:
            tcpSocket: {port: grpc}
            periodSeconds: 2
            failureThreshold: 1
          volumeMounts:
            - {name: config, mountPath: /etc/headroom, readOnly: true}
            {{- if $postgres }}
            - {name: store, mountPath: /etc/store, readOnly: true}
            {{- else }}
            - {name: store, mountPath: /data}
            {{- end }}
      volumes:
        {{- include "common.configVolume" . | nindent 8 }}
        {{- if $postgres }}
        - name: store
          secret:
            secretName: {{ quote $postgres }}
            defaultMode: 0440
            items: [{key: {{ quote .Values.postgres.key }}, path: {{ quote .Values.postgres.key }}}]
        {{- else }}
        - name: store
          persistentVolumeClaim: {claimName: {{ include "common.name" . }}}
        {{- end }}
