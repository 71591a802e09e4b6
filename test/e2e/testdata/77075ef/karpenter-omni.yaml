metadata:
    namespace: default
    type: MachineClasses.omni.sidero.dev
    id: dev-2c-6144m-di72hq
    version: 1
    owner:
    phase: running
    created: 2026-12-25T17:50:15Z
    updated: 2026-12-25T17:50:15Z
    labels:
        headroom.dev/cluster: dev
        headroom.dev/owner: karpenter
spec:
    matchlabels: []
    autoprovision:
        providerid: truenas
        kernelargs: []
        metavalues: []
        providerdata: |
            architecture: amd64
            boot_method: UEFI
            cpus: 2
            disk_size: 40
            memory: 6144
            network_interface: br0
            pool: "tank"
        grpctunnel: 0
---
metadata:
    namespace: default
    type: ConfigPatches.omni.sidero.dev
    id: 400-dev-default-hrotnax7gy-tuning
    version: 1
    owner:
    phase: running
    created: 2026-12-25T17:50:15Z
    updated: 2026-12-25T17:50:15Z
    labels:
        headroom.dev/group: default
        headroom.dev/owner: karpenter
        omni.sidero.dev/cluster: dev
        omni.sidero.dev/machine-set: dev-default-hrotnax7gy
        omni.sidero.dev/managed-by-machine-set-node-controller:
spec:
    data: 'machine: {nodeLabels: {example.org/rack: a}}'
    compresseddata: []
---
metadata:
    namespace: default
    type: ConfigPatches.omni.sidero.dev
    id: 900-dev-default-hrotnax7gy
    version: 1
    owner:
    phase: running
    created: 2026-12-25T17:50:15Z
    updated: 2026-12-25T17:50:15Z
    labels:
        headroom.dev/group: default
        headroom.dev/owner: karpenter
        omni.sidero.dev/cluster: dev
        omni.sidero.dev/machine-set: dev-default-hrotnax7gy
        omni.sidero.dev/managed-by-machine-set-node-controller:
spec:
    data: |
        machine:
            kubelet:
                extraConfig:
                    providerID: omni://dev/dev-default-hrotnax7gy
                    registerWithTaints:
                        - key: karpenter.sh/unregistered
                          effect: NoExecute
    compresseddata: []
---
metadata:
    namespace: default
    type: ExtensionsConfigurations.omni.sidero.dev
    id: schematic-dev-default-hrotnax7gy
    version: 1
    owner:
    phase: running
    created: 2026-12-25T17:50:15Z
    updated: 2026-12-25T17:50:15Z
    labels:
        headroom.dev/group: default
        headroom.dev/owner: karpenter
        omni.sidero.dev/cluster: dev
        omni.sidero.dev/machine-set: dev-default-hrotnax7gy
        omni.sidero.dev/managed-by-machine-set-node-controller:
spec:
    extensions:
        - siderolabs/iscsi-tools
---
metadata:
    namespace: default
    type: MachineSets.omni.sidero.dev
    id: dev-default-hrotnax7gy
    version: 6
    owner:
    phase: running
    created: 2026-12-25T17:50:15Z
    updated: 2026-12-25T17:50:16Z
    labels:
        headroom.dev/group: default
        headroom.dev/owner: karpenter
        omni.sidero.dev/cluster: dev
        omni.sidero.dev/managed-by-machine-set-node-controller:
        omni.sidero.dev/role-worker:
    annotations:
        headroom.dev/joined: dev-default-hrotnax7gy-0r06ni
        karpenter.headroom.dev/kubernetes-cluster: 6c9f37cb-240a-45c1-b485-d448cee5c25e
        karpenter.headroom.dev/launch: '{"type":{"name":"worker-2c-6g","class":"worker","generated":true,"revision":"s5alindq75","zone":"nas","arch":"amd64","cpus":2,"memory":"6Gi","disk":"40Gi","family":"worker","generation":1},"extends":"dev-workers"}'
    finalizers:
        - MachineSetStatusController
        - MachineSetNodeController
        - MachineProvisionController
        - MachineSetController
spec:
    updatestrategy: 1
    machineclass: null
    bootstrapspec: null
    deletestrategy: 0
    updatestrategyconfig: null
    deletestrategyconfig: null
    machineallocation:
        name: dev-2c-6144m-di72hq
        machinecount: 1
        allocationtype: 0
    upgradestrategy: 0
    upgradestrategyconfig: null
