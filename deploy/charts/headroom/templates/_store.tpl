{{/* A volume belongs to no namespace, so its name has the release's. */}}
{{- define "store.volume" -}}
{{ .Release.Namespace }}.{{ include "common.name" . }}
{{- end }}

{{- define "store.path" -}}
/var/lib/headroom/{{ include "store.volume" . }}
{{- end }}

{{/*
The node whose disk holds the SQLite store, or nothing if the store is elsewhere.
A store that exists always stays where it is. Only a claim that nothing else would serve gets a node unasked.
*/}}
{{- define "store.node" -}}
{{- if not .Values.postgres.secret }}
  {{- $wanted := .Values.sqlite.node }}
  {{- $name := include "store.volume" . }}
  {{- $claim := lookup "v1" "PersistentVolumeClaim" .Release.Namespace (include "common.name" .) }}
  {{- $boundTo := dig "spec" "volumeName" "" $claim }}
  {{- $class := dig "spec" "storageClassName" "" $claim | default .Values.sqlite.storageClass }}
  {{- if ternary (ne $boundTo $name) (not (empty $class)) (not (empty $boundTo)) }}
    {{- if $wanted }}
      {{- fail "sqlite.node is set, but the store's claim has a StorageClass or another volume: unset sqlite.node, or move the store by a backup" }}
    {{- end }}
  {{- else }}
    {{- $volume := lookup "v1" "PersistentVolume" "" $name }}
    {{- $node := dig "metadata" "annotations" "headroom.dev/node" "" $volume }}
    {{- if not $node }}
      {{- $node = $wanted | default (include "store.lastResort" .) }}
    {{- else if or .Values.sqlite.storageClass (and $wanted (ne $wanted $node)) }}
      {{- fail (printf "the store is on node %s, and stays there: unset sqlite.node and sqlite.storageClass, or move the store by a backup" $node) }}
    {{- else if eq (dig "status" "phase" "" $volume) "Released" }}
      {{- fail (printf "the store on node %s has lost its claim: run `kubectl delete pv %s`, which keeps the files, and install with sqlite.node=%s" $node $name $node) }}
    {{- end }}
    {{- $node }}
  {{- end }}
{{- end }}
{{- end }}

{{/* A node for the store, if the cluster has neither a default StorageClass nor a free volume for it. */}}
{{- define "store.lastResort" -}}
{{- $served := false }}
{{- range $storageClass := (lookup "storage.k8s.io/v1" "StorageClass" "" "").items }}
  {{- range $key := list "storageclass.kubernetes.io/is-default-class" "storageclass.beta.kubernetes.io/is-default-class" }}
    {{- $served = or $served (eq (dig "metadata" "annotations" $key "" $storageClass) "true") }}
  {{- end }}
{{- end }}
{{- range (lookup "v1" "PersistentVolume" "" "").items }}
  {{- $holder := printf "%s/%s" (dig "spec" "claimRef" "namespace" "" .) (dig "spec" "claimRef" "name" "" .) }}
  {{- $free := and (not .spec.claimRef) (not .spec.storageClassName) (has "ReadWriteOnce" .spec.accessModes) }}
  {{- $served = or $served $free (eq $holder (printf "%s/%s" $.Release.Namespace (include "common.name" $))) }}
{{- end }}
{{- if not $served }}
  {{- include "store.firstNode" . }}
{{- end }}
{{- end }}

{{/* The first node that the pod may run on. Control planes come first, since they last longest. */}}
{{- define "store.firstNode" -}}
{{- $controlPlanes := list }}
{{- $workers := list }}
{{- $tolerated := list }}
{{- range .Values.tolerations }}
  {{- $tolerated = append $tolerated (.key | default "*") }}
{{- end }}
{{- range (lookup "v1" "Node" "" "").items }}
  {{- $labels := .metadata.labels | default dict }}
  {{- $suits := not (or (dig "spec" "unschedulable" false .) (hasKey $labels "headroom.dev/group") (hasKey $labels "karpenter.sh/nodepool")) }}
  {{- range $key, $value := $.Values.nodeSelector }}
    {{- $suits = and $suits (hasKey $labels $key) (eq (get $labels $key) $value) }}
  {{- end }}
  {{- range dig "spec" "taints" list . }}
    {{- $suits = and $suits (or (eq .effect "PreferNoSchedule") (has .key $tolerated) (has "*" $tolerated)) }}
  {{- end }}
  {{- if and $suits (hasKey $labels "node-role.kubernetes.io/control-plane") }}
    {{- $controlPlanes = append $controlPlanes (get $labels "kubernetes.io/hostname") }}
  {{- else if $suits }}
    {{- $workers = append $workers (get $labels "kubernetes.io/hostname") }}
  {{- end }}
{{- end }}
{{- concat (sortAlpha $controlPlanes) (sortAlpha $workers) | compact | first | default "" }}
{{- end }}
