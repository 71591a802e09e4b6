# Every key that this release's Cluster Autoscaler adapter read, but those that name certificates.
oracle: {address: "127.0.0.1:7481", tokenFile: scaler.token, tls: true, allowCleartextToken: true}
omni: {endpoint: "https://127.0.0.1:8099", serviceAccountKeyFile: operator.key, insecureSkipVerify: true}
timeouts: {join: 20m, disconnect: 3m, leftover: 30m}
metricsListen: 127.0.0.1:8087
clusters:
  - name: batch
    listen: 127.0.0.1:8086
    oracleTokenFile: scaler.token
    inCluster: false
    groups:
      - {name: workers, extends: batch-workers, min: 1, max: 8, labels: {role: build}, taints: ["role=build:NoSchedule"]}
      - {name: gpu, class: gpu, max: 1, resources: {nvidia.com/gpu: 1}, shape: {cpus: 8, memory: 32Gi, disk: 500Gi}}
