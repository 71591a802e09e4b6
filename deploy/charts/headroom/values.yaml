# Empty means the image that was published with this chart. A chart in a checkout takes the latest release.
image: ""

# headroom.yaml, less listen, grpcListen and store. It needs hosts and tokens.
config: {}
# Secrets that you made. Each of their keys becomes a file beside headroom.yaml.
secrets: []

# The store is SQLite on a volume, unless postgres.secret is set.
sqlite:
  size: 1Gi
  # Empty means the default class. A cluster without one, as Talos makes it, gets a volume on a node's disk.
  storageClass: ""
  # That node's host name. Empty means the first control plane, and only if there is no other storage.
  node: ""
postgres:
  # The Secret and its key that hold the postgres:// URL.
  secret: ""
  key: uri
  # One leads. The others stand by, and are not Ready, so do not install with --wait.
  replicas: 2

service:
  type: ClusterIP
  annotations: {}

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
