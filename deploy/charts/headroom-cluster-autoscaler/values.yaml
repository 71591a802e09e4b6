# Empty means the image that was published with this chart. A chart in a checkout takes the latest release.
image: ""

# The cluster's name in Omni.
cluster: ""
# These four are keys of the adapter's file.
oracle: {}
omni: {}
timeouts: {}
trustNodeNames: false
groups: []
# Secrets that you made. Each of their keys becomes a file beside the adapter's, which the autoscaler cannot read.
secrets: []
# Log what would be done, and write nothing.
observe: false

autoscaler:
  # Empty means the official image for the cluster's minor release of Kubernetes.
  image: ""
  # That release, in quotes, such as "1.34". Empty means that of the cluster that Helm installs into.
  kubernetesVersion: ""
  # Growth waits for the oracle and then for Omni, which can pass the default of 5s.
  grpcTimeout: 30s
  flags:
    expander: least-waste
    enforce-node-group-min-size: true
    # Room that another cluster frees does not end a back-off, so keep it short.
    initial-node-group-backoff-duration: 30s
    max-node-group-backoff-duration: 2m
    node-group-backoff-reset-timeout: 10m
    # An empty group is judged by its last node for this long, and then by Headroom's template.
    node-info-cache-expire-time: 10m
    # Otherwise DaemonSets or static pods that ask for half of a small node keep it for ever.
    ignore-daemonsets-utilization: true
    ignore-mirror-pods-utilization: true
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}

# In a management cluster: get access to the cluster to scale from Omni, and grant the rights there.
accessFromOmni: false
# Or else: the Secret whose key `kubeconfig` opens the cluster to scale.
kubeconfigSecret: ""
# In the cluster to scale: install nothing but the rights of this user, who is that kubeconfig's.
rbacOnlyFor: ""

# More variables for Headroom's container, such as OTEL_EXPORTER_OTLP_ENDPOINT.
env: []
resources:
  requests: {cpu: 20m, memory: 64Mi}
  limits: {memory: 512Mi}
imagePullSecrets: []
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
topologySpreadConstraints: []
# The pod never runs on a node that Headroom made, and a cluster may have no other workers.
tolerations:
  - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
