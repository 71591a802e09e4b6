# Empty means the image that was published with this chart. A chart in a checkout takes the latest release.
image: ""

# These four are the adapter's file. cluster is the cluster's name in Omni.
cluster: ""
oracle: {}
omni: {}
timeouts: {}
trustNodeNames: false
# Secrets that you made. Each of their keys becomes a file beside the adapter's.
secrets: []
# Log what would be done: write nothing to Omni, and disrupt no node.
observe: false

# Install and upgrade the CRDs, by a Job that runs first. They outlast the release.
crds: true
# Karpenter's own flags, such as feature-gates: NodeRepair=true.
flags: {}
replicas: 1

# In a management cluster: the Secret whose key `kubeconfig` opens the cluster to scale.
kubeconfigSecret: ""
# In the cluster to scale: install nothing but the rights of this user, who is that kubeconfig's.
rbacOnlyFor: ""

# More variables for Headroom's container, such as OTEL_EXPORTER_OTLP_ENDPOINT.
env: []
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 1Gi}
imagePullSecrets: []
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
topologySpreadConstraints: []
# The pod never runs on a node that Headroom made, and a cluster may have no other workers.
tolerations:
  - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
