{{- if not .Values.rbacOnlyFor }}
{{- $cluster := dict "name" .Values.cluster "listen" "127.0.0.1:8086" "groups" .Values.groups }}
{{- if .Values.trustNodeNames }}
{{- $_ := set $cluster "trustNodeNames" true }}
{{- end }}
{{- if hasKey .Values.autoscaler.flags "expendable-pods-priority-cutoff" }}
{{- $_ := set $cluster "priorityCutoff" (get .Values.autoscaler.flags "expendable-pods-priority-cutoff" | int) }}
{{- end }}
{{- $access := .Values.kubeconfigSecret | empty | ternary (dict "inCluster" true) (dict "kubeconfig" "/etc/kube/kubeconfig") }}
{{- if and .Values.accessFromOmni .Values.kubeconfigSecret }}
{{- fail "accessFromOmni takes the place of kubeconfigSecret: keep one" }}
{{- else if .Values.accessFromOmni }}
{{- $access = dict "accessFromOmni" true "autoscalerKubeconfig" "/etc/kube/kubeconfig" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "common.metadata" . | nindent 2 }}
data:
  adapter.yaml: |
    metricsListen: ":8087"
    {{- merge (dict "clusters" (list (merge $cluster $access))) (pick .Values "oracle" "omni" "timeouts") | toYaml | nindent 4 }}
  cloud.yaml: |
    address: 127.0.0.1:8086
    grpc_timeout: {{ .Values.autoscaler.grpcTimeout }}
{{- end }}
