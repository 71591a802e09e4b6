# Every key, none at its default.
listen: 0.0.0.0:8480
grpcListen: 0.0.0.0:8481
tls: {certFile: cert.pem, keyFile: key.pem}
store: postgres://headroom@db.example/headroom
maxAge: 90s
rateLimit: 500
classFiles: [classes.yaml]
hosts:
  - name: nas
    providerID: main
    defaultPool: tank
    truenas: {url: "wss://nas.example/api/current", username: headroom, apiKeyFile: truenas.key, caFile: ca.pem, pollInterval: 20s}
    memory: {arcFloor: 32Gi, systemReserve: 6Gi, vmOverhead: 256Mi}
    cpu: {ratio: 2.5}
    disk: {keepFree: 15%}
  - name: attic
    providerID: attic
    truenas: {url: "attic.example:8443", apiKeyFile: truenas.key, insecureSkipVerify: true}
    memory: {arcFloor: 25%}
    disk: {keepFree: 500G}
  - name: cellar
    providerID: cellar
    truenas: {url: cellar.example, apiKeyFile: truenas.key, fingerprint: 00112233445566778899aabbccddeeff00112233445566778899aabbccddeeff}
  - name: pve
    providerID: proxmox
    declared: {provider: proxmox, cores: 32, memory: 192Gi, disk: 4Ti}
  - name: lab
    providerID: homemade
    declared:
      cores: 16
      memory: 64Gi
      disk: 1Ti
      fields: {cpus: [cores, sockets], memory: ram, disks: [volumes.size], memoryUnit: 1Gi, diskUnit: 1Mi}
omni: {endpoint: "https://omni.example", serviceAccountKeyFile: omni-reader.key, insecureSkipVerify: true, settle: 40s}
tokens:
  - {name: ops, tokenFile: admin.token, role: admin}
  - {name: prometheus, tokenFile: reader.token, role: reader}
  - {name: batch, tokenFile: scaler-batch.token, role: scaler, clusters: [batch]}
timezone: Europe/Berlin
lead: 45m
clusters:
  batch:
    reclaim: true
    guarantee: {etl: 1}
    limit: {etl: 4}
    warm: {etl: 1}
    shifts:
      - {days: [mon, sat], from: "22:00", to: "06:00", guarantee: {etl: 8}, limit: {etl: 10}, warm: {etl: 6}}
  dev: {reclaim: false, guarantee: {medium: 2}}
freezes:
  - {host: nas, cluster: dev, until: "2027-01-31 18:00", note: replacing a disk}
notifications:
  - {name: phone, urlFile: phone.url}
  - {name: billing, url: "https://billing.example/headroom", secretFile: webhook.secret, events: [machine-added, machine-removed]}
