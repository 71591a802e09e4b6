# For TrueNAS: Apps > Discover Apps > Install via YAML. See docs/setup.md.
# No Omni key enters the cluster. These directories belong to the apps user (568):
#   /mnt/tank/headroom          headroom.yaml and its keys
#   /mnt/tank/headroom-adapter  adapter.yaml, operator.key, the cluster's token and the oracle's cert.pem
#   /mnt/tank/headroom-batch    cloud.yaml with these two lines. The adapter keeps a kubeconfig from Omni beside it.
#     address: 127.0.0.1:8086
#     grpc_timeout: 30s
# For each further cluster, add it to adapter.yaml and copy the autoscaler, with other ports.
# To pull a release, write its image as ghcr.io/headroom-oracle/NAME:vX.Y.Z, and take pull_policy out.
x-hardened: &hardened
  # The three talk over the NAS's loopback, where the adapter needs no certificates.
  network_mode: host
  user: "568:568"
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  mem_limit: 512m
  restart: unless-stopped

services:
  oracle:
    <<: *hardened
    image: headroom:local
    pull_policy: never
    command: [serve, --config=/data/headroom.yaml]
    environment:
      HEADROOM_LISTEN: ":7480"
      HEADROOM_GRPC_LISTEN: "127.0.0.1:7481"
    volumes: ["/mnt/tank/headroom:/data"]
    healthcheck:
      test: [CMD, /usr/local/bin/headroom, health]

  adapter:
    <<: *hardened
    image: headroom-cluster-autoscaler:local
    pull_policy: never
    command: [--config=/etc/headroom/adapter.yaml]
    volumes:
      - /mnt/tank/headroom-adapter:/etc/headroom:ro
      - /mnt/tank/headroom-batch:/etc/batch

  autoscaler-batch:
    <<: *hardened
    # Its minor release must be that of the cluster's Kubernetes.
    image: registry.k8s.io/autoscaling/cluster-autoscaler:v1.34.5
    entrypoint: [/cluster-autoscaler]
    command:
      - --cloud-provider=externalgrpc
      - --cloud-config=/etc/batch/cloud.yaml
      - --kubeconfig=/etc/batch/kubeconfig
      - --namespace=kube-system
      - --address=127.0.0.1:8085
      - --expander=least-waste
      - --enforce-node-group-min-size=true
      - --initial-node-group-backoff-duration=30s
      - --max-node-group-backoff-duration=2m
      - --node-group-backoff-reset-timeout=10m
      - --node-info-cache-expire-time=10m
      - --ignore-daemonsets-utilization=true
      - --ignore-mirror-pods-utilization=true
    volumes: ["/mnt/tank/headroom-batch:/etc/batch:ro"]
    depends_on: [adapter]
