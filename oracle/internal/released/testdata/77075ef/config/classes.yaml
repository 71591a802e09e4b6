metadata: {namespace: default, type: MachineClasses.omni.sidero.dev, id: etl}
spec:
  autoprovision:
    providerid: main
    providerdata: |
      cpus: 4
      memory: 16384
      min_memory: 8192
      disk_size: 100
      pool: tank
      dataset_prefix: k8s
      storage_disk_size: 50
      additional_disks: [{size: 10, pool: fast, dataset_prefix: scratch}]
---
metadata: {namespace: default, type: MachineClasses.omni.sidero.dev, id: medium}
spec:
  autoprovision:
    providerid: homemade
    providerdata: "{cores: 2, sockets: 2, ram: 12, volumes: [{size: 80000}]}"
---
metadata: {namespace: default, type: MachineClasses.omni.sidero.dev, id: gpu}
spec: {matchlabels: ["gpu = true"]}
