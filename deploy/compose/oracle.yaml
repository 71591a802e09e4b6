# For TrueNAS: Apps > Discover Apps > Install via YAML. See docs/setup.md.
# /mnt/tank/headroom is a dataset of the apps user (568), with headroom.yaml and its keys.
services:
  oracle:
    image: headroom:local
    pull_policy: never
    command: [serve, --config=/data/headroom.yaml]
    environment:
      HEADROOM_LISTEN: ":7480"
      HEADROOM_GRPC_LISTEN: ":7481"
    ports: ["7480:7480", "7481:7481"]
    volumes: ["/mnt/tank/headroom:/data"]
    healthcheck:
      test: [CMD, /usr/local/bin/headroom, health]
    user: "568:568"
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 512m
    restart: unless-stopped
