{{- with $node := include "store.node" . }}
{{- if eq (lookup "v1" "Namespace" "" $.Release.Namespace | dig "metadata" "labels" "pod-security.kubernetes.io/enforce" "") "restricted" }}
{{- fail "a store on a node's disk needs the Pod Security level baseline, and this namespace enforces restricted: lower it, or set sqlite.storageClass or postgres.secret" }}
{{- end }}
apiVersion: v1
kind: PersistentVolume
metadata:
  name: {{ include "store.volume" $ }}
  labels:
    {{- include "common.selector" $ | nindent 4 }}
  annotations: {helm.sh/resource-policy: keep, headroom.dev/node: {{ quote $node }}}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: {{ quote $.Values.sqlite.size }}}
  persistentVolumeReclaimPolicy: Retain
  # The volume names the claim, so a claim that is already Pending needs no change.
  claimRef: {namespace: {{ quote $.Release.Namespace }}, name: {{ include "common.name" $ }}}
  hostPath: {path: {{ include "store.path" $ }}, type: DirectoryOrCreate}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [{{ quote $node }}]}]
{{- end }}
