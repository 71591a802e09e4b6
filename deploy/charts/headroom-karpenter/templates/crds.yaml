{{- if and .Values.crds (not .Values.rbacOnlyFor) }}
{{- $hook := dict "helm.sh/hook" "pre-install,pre-upgrade" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "common.name" . }}-crds
  namespace: {{ .Release.Namespace | quote }}
  annotations: {{ merge (dict "helm.sh/hook-weight" "1") $hook | toJson }}
spec:
  backoffLimit: 3
  template:
    spec:
      {{- include "common.pod" . | nindent 6 }}
      restartPolicy: Never
      {{- if .Values.kubeconfigSecret }}
      automountServiceAccountToken: false
      {{- else }}
      serviceAccountName: {{ include "common.name" . }}-crds
      {{- end }}
      containers:
        - name: crds
          {{- include "common.container" . | nindent 10 }}
          args: [crds, --apply{{ if .Values.kubeconfigSecret }}, --kubeconfig=/etc/kube/kubeconfig{{ end }}]
          volumeMounts:
            {{- include "common.kubeconfigMount" . | nindent 12 }}
      volumes:
        {{- include "common.kubeconfigVolume" . | nindent 8 }}
{{- if not .Values.kubeconfigSecret }}
{{- include "common.rbac" (dict "root" . "files" (list "crds") "suffix" "-crds" "annotations" $hook) }}
{{- end }}
{{- end }}
