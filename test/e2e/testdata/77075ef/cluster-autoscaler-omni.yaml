metadata:
    namespace: default
    type: ConfigPatches.omni.sidero.dev
    id: 400-batch-workers-hrffhfcrjr-tuning
    version: 1
    owner:
    phase: running
    created: 2026-12-25T17:50:05Z
    updated: 2026-12-25T17:50:05Z
    labels:
        headroom.dev/group: workers
        headroom.dev/owner: cluster-autoscaler
        omni.sidero.dev/cluster: batch
        omni.sidero.dev/machine-set: batch-workers-hrffhfcrjr
        omni.sidero.dev/managed-by-machine-set-node-controller:
spec:
    data: 'machine: {nodeLabels: {example.org/rack: a}}'
    compresseddata: []
---
metadata:
    namespace: default
    type: ConfigPatches.omni.sidero.dev
    id: 900-batch-workers-hrffhfcrjr
    version: 1
    owner:
    phase: running
    created: 2026-12-25T17:50:05Z
    updated: 2026-12-25T17:50:05Z
    labels:
        headroom.dev/group: workers
        headroom.dev/owner: cluster-autoscaler
        omni.sidero.dev/cluster: batch
        omni.sidero.dev/machine-set: batch-workers-hrffhfcrjr
        omni.sidero.dev/managed-by-machine-set-node-controller:
spec:
    data: |
        machine:
            nodeLabels:
                example.org/rack: a
                headroom.dev/group: workers
                node.kubernetes.io/instance-type: worker
                role: build
                topology.kubernetes.io/zone: nas
            kubelet:
                extraConfig:
                    providerID: omni://batch/batch-workers-hrffhfcrjr
                    registerWithTaints:
                        - key: role
                          value: build
                          effect: NoSchedule
    compresseddata: []
---
metadata:
    namespace: default
    type: ExtensionsConfigurations.omni.sidero.dev
    id: schematic-batch-workers-hrffhfcrjr
    version: 1
    owner:
    phase: running
    created: 2026-12-25T17:50:05Z
    updated: 2026-12-25T17:50:05Z
    labels:
        headroom.dev/group: workers
        headroom.dev/owner: cluster-autoscaler
        omni.sidero.dev/cluster: batch
        omni.sidero.dev/machine-set: batch-workers-hrffhfcrjr
        omni.sidero.dev/managed-by-machine-set-node-controller:
spec:
    extensions:
        - siderolabs/iscsi-tools
---
metadata:
    namespace: default
    type: MachineSets.omni.sidero.dev
    id: batch-workers-hrffhfcrjr
    version: 6
    owner:
    phase: running
    created: 2026-12-25T17:50:05Z
    updated: 2026-12-25T17:50:06Z
    labels:
        headroom.dev/group: workers
        headroom.dev/owner: cluster-autoscaler
        omni.sidero.dev/cluster: batch
        omni.sidero.dev/managed-by-machine-set-node-controller:
        omni.sidero.dev/role-worker:
    annotations:
        headroom.dev/joined: batch-workers-hrffhfcrjr-0r06ni
    finalizers:
        - MachineProvisionController
        - MachineSetStatusController
        - MachineSetController
        - MachineSetNodeController
spec:
    updatestrategy: 1
    machineclass: null
    bootstrapspec: null
    deletestrategy: 0
    updatestrategyconfig: null
    deletestrategyconfig: null
    machineallocation:
        name: worker
        machinecount: 1
        allocationtype: 0
    upgradestrategy: 0
    upgradestrategyconfig: null
