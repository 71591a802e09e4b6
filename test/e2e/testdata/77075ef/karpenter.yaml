# Every key that this release's Karpenter adapter read, but those that name certificates.
cluster: dev
oracle: {address: "127.0.0.1:7481", tokenFile: scaler.token, tls: true, allowCleartextToken: true}
omni: {endpoint: "https://127.0.0.1:8099", serviceAccountKeyFile: operator.key, insecureSkipVerify: true}
timeouts: {join: 20m, disconnect: 3m, leftover: 30m}
