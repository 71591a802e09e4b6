# Written by `headroom init`. Check it with `headroom doctor --config headroom.yaml`.
# The oracle reloads this file when it changes.

# The oracle serves this machine alone, unless its container or these lines say otherwise.
# listen: 0.0.0.0:7480
# grpcListen: 0.0.0.0:7481
# Adapters on other machines send their token only over TLS.
# tls: {certFile: cert.pem, keyFile: key.pem}

hosts:
  # TrueNAS 25.10.1, with 256 GiB of RAM, 32 logical cores, 15 VMs and 7.3 TiB of data.
  - name: nas
    # These two must match the provider's PROVIDER_ID and DEFAULT_POOL.
    providerID: "truenas"
    defaultPool: "tank"
    truenas:
      url: "wss://127.0.0.1:42473/api/current"
      apiKeyFile: truenas.key
      fingerprint: "700cfbe40f4fdb57c429d7ebc7091e9c258d6e98e18fd2ea4528f818d3f9309f"
    memory:
      # RAM kept for the ZFS cache: 1 GiB for each TiB of data, between an eighth and half of RAM.
      arcFloor: 32Gi
      # RAM kept for TrueNAS, and the 1/32 that ZFS leaves free. Add what your apps use.
      systemReserve: 12Gi

omni:
  endpoint: "http://127.0.0.1:43903"
  serviceAccountKeyFile: omni-reader.key

# The classes come from Omni. When this was written:
#   big: 16 vCPUs and 64 GiB; 0 more fit, limited by memory
#   etl: 4 vCPUs and 16 GiB; 0 more fit, limited by memory
#   medium: 4 vCPUs and 12 GiB; 0 more fit, limited by memory
#   small: 2 vCPUs and 4 GiB; 2 more fit, limited by memory
#   worker: 4 vCPUs and 8 GiB; 1 more fit, limited by memory

tokens:
  - {name: admin, tokenFile: admin.token, role: admin}
  - {name: scaler-batch, tokenFile: scaler-batch.token, role: scaler, clusters: ["batch"]}
  - {name: scaler-dev, tokenFile: scaler-dev.token, role: scaler, clusters: ["dev"]}

# Shifts are in this time zone.
timezone: UTC

# Without terms, room goes to whoever asks first. The counts below are what each cluster had.
clusters:
  "batch":
    # Set this to let its adapter drain and remove the machines that it owes to other clusters.
    reclaim: false
    # guarantee: {"etl": 4}
    # shifts:
    #   - {days: [mon, tue, wed, thu, fri], from: "08:00", to: "18:00", guarantee: {"etl": 4}}
  "dev":
    # Set this to let its adapter drain and remove the machines that it owes to other clusters.
    reclaim: false
    # guarantee: {"medium": 5}
    # shifts:
    #   - {days: [mon, tue, wed, thu, fri], from: "08:00", to: "18:00", guarantee: {"medium": 5}}
