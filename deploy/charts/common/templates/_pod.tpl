{{/* Short enough to leave room for a suffix. */}}
{{- define "common.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{- $name | trunc 55 | trimSuffix "-" -}}
{{- end }}

{{- define "common.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "common.metadata" -}}
name: {{ include "common.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "common.selector" . | nindent 2 }}
{{- end }}

{{/* The restricted pod security level, on a node that no adapter removes. */}}
{{- define "common.pod" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: headroom.dev/group, operator: DoesNotExist}
            - {key: karpenter.sh/nodepool, operator: DoesNotExist}
{{- range $key, $value := pick .Values "nodeSelector" "tolerations" "imagePullSecrets" "priorityClassName" "topologySpreadConstraints" }}
{{- with $value }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "common.restricted" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "common.image" -}}
{{- $published := printf "%s/%s:%s" (index .Chart.Annotations "headroom.dev/registry") .Chart.Name .Chart.AppVersion -}}
{{- .Values.image | default $published | quote -}}
{{- end }}

{{- define "common.container" -}}
image: {{ include "common.image" . }}
resources: {{ toJson .Values.resources }}
{{ include "common.restricted" . }}
{{- end }}

{{/* The ConfigMap and the user's Secrets share a directory, so the file names a key as it is. */}}
{{- define "common.configVolume" -}}
- name: config
  projected:
    defaultMode: 0440
    sources:
      - configMap: {name: {{ include "common.name" . }}}
      {{- range .Values.secrets }}
      - secret: {name: {{ quote . }}}
      {{- end }}
{{- end }}

{{- define "common.kubeconfigVolume" -}}
{{- with .Values.kubeconfigSecret }}
- name: kubeconfig
  secret: {secretName: {{ quote . }}, defaultMode: 0440}
{{- end }}
{{- end }}

{{- define "common.kubeconfigMount" -}}
{{- if .Values.kubeconfigSecret }}
- {name: kubeconfig, mountPath: /etc/kube, readOnly: true}
{{- end }}
{{- end }}

{{/* Not empty if the pod reaches the cluster that it scales through a kubeconfig. */}}
{{- define "common.outside" -}}
{{- if or .Values.kubeconfigSecret .Values.accessFromOmni }}true{{ end -}}
{{- end }}

{{/* With a kubeconfig, the pod has no rights where it runs. The account is named, since an upgrade would keep the old one. */}}
{{- define "common.identity" -}}
{{- if include "common.outside" . -}}
serviceAccountName: default
automountServiceAccountToken: false
{{- else -}}
serviceAccountName: {{ include "common.name" . }}
{{- end }}
{{- end }}
