{{/* The official image for the cluster's minor release. The table follows the tags cluster-autoscaler-* of kubernetes/autoscaler. */}}
{{- define "autoscaler.image" -}}
{{- $newest := dict "1.30" "v1.30.7" "1.31" "v1.31.5" "1.32" "v1.32.7" "1.33" "v1.33.6" "1.34" "v1.34.5" "1.35" "v1.35.2" "1.36" "v1.36.1" }}
{{- if .Values.autoscaler.image }}
  {{- .Values.autoscaler.image }}
{{- else if and (include "common.outside" .) (not .Values.autoscaler.kubernetesVersion) }}
  {{- fail "Helm sees only the management cluster's version: set autoscaler.kubernetesVersion to that of the cluster to scale, such as \"1.34\"" }}
{{- else }}
  {{- $version := .Values.autoscaler.kubernetesVersion | default .Capabilities.KubeVersion.Version | semver }}
  {{- $minor := printf "%d.%d" $version.Major $version.Minor }}
  {{- $unknown := printf "this chart knows no Cluster Autoscaler for Kubernetes %s: set autoscaler.image" $minor }}
  {{- print "registry.k8s.io/autoscaling/cluster-autoscaler:" (get $newest $minor | required $unknown) }}
{{- end }}
{{- end }}
