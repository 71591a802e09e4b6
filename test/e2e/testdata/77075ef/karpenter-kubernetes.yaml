apiVersion: karpenter.headroom.dev/v1alpha1
kind: OmniNodeClass
metadata:
  creationTimestamp: "2026-12-25T17:50:12Z"
  generation: 1
  name: default
  resourceVersion: "242"
  uid: 206bad7b-d520-44f0-94c2-ac9d8948212c
spec:
  classes:
  - name: worker
  extends: dev-workers
  shapes:
  - base: worker
    cpus:
    - 2
    memory:
    - 6Gi
status:
  conditions:
  - lastTransitionTime: "2026-12-25T17:50:14Z"
    message: ""
    observedGeneration: 1
    reason: Valid
    status: "True"
    type: Valid
  - lastTransitionTime: "2026-12-25T17:50:14Z"
    message: ""
    observedGeneration: 1
    reason: InstanceTypesOffered
    status: "True"
    type: InstanceTypesOffered
  - lastTransitionTime: "2026-12-25T17:50:14Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  instanceTypes:
  - arch: amd64
    class: worker
    cpus: 4
    disk: 40Gi
    family: worker
    generation: 1
    memory: 8Gi
    name: worker
    revision: s5alindq75
    zone: nas
  - arch: amd64
    class: worker
    cpus: 2
    disk: 40Gi
    family: worker
    generated: true
    generation: 1
    memory: 6Gi
    name: worker-2c-6g
    revision: s5alindq75
    zone: nas
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  annotations:
    karpenter.sh/nodepool-hash: "15084124388606595848"
    karpenter.sh/nodepool-hash-version: v3
  creationTimestamp: "2026-12-25T17:50:12Z"
  generation: 1
  name: default
  resourceVersion: "264"
  uid: 02855dde-2079-4908-8c75-0f9852ce289c
spec:
  disruption:
    budgets:
    - nodes: 100%
    consolidateAfter: 2s
    consolidationPolicy: WhenEmptyOrUnderutilized
  template:
    spec:
      expireAfter: 720h
      nodeClassRef:
        group: karpenter.headroom.dev
        kind: OmniNodeClass
        name: default
      requirements: []
status:
  conditions:
  - lastTransitionTime: "2026-12-25T17:50:14Z"
    message: ""
    observedGeneration: 1
    reason: ValidationSucceeded
    status: "True"
    type: ValidationSucceeded
  - lastTransitionTime: "2026-12-25T17:50:14Z"
    message: ""
    observedGeneration: 1
    reason: NodeClassReady
    status: "True"
    type: NodeClassReady
  - lastTransitionTime: "2026-12-25T17:50:16Z"
    message: ""
    observedGeneration: 1
    reason: NodeRegistrationHealthy
    status: "True"
    type: NodeRegistrationHealthy
  - lastTransitionTime: "2026-12-25T17:50:14Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  nodeClassObservedGeneration: 1
  nodes: 0
  resources:
    cpu: "0"
    ephemeral-storage: "0"
    memory: "0"
    nodes: "0"
    pods: "0"
---
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata:
  annotations:
    karpenter.sh/nodeclaim-min-values-relaxed: "false"
    karpenter.sh/nodepool-hash: "15084124388606595848"
    karpenter.sh/nodepool-hash-version: v3
  creationTimestamp: "2026-12-25T17:50:15Z"
  finalizers:
  - karpenter.sh/termination
  generateName: default-
  generation: 1
  labels:
    karpenter.headroom.dev/instance-category: general
    karpenter.headroom.dev/instance-cpu: "2"
    karpenter.headroom.dev/instance-family: worker
    karpenter.headroom.dev/instance-generation: "1"
    karpenter.headroom.dev/instance-memory: "6144"
    karpenter.headroom.dev/omninodeclass: default
    karpenter.sh/capacity-type: on-demand
    karpenter.sh/nodepool: default
    kubernetes.io/arch: amd64
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: worker-2c-6g
    topology.kubernetes.io/zone: nas
  name: default-glnbv
  ownerReferences:
  - apiVersion: karpenter.sh/v1
    blockOwnerDeletion: true
    kind: NodePool
    name: default
    uid: 02855dde-2079-4908-8c75-0f9852ce289c
  resourceVersion: "272"
  uid: 8d31193e-e410-4273-b1f5-7506ef97761b
spec:
  expireAfter: 720h
  nodeClassRef:
    group: karpenter.headroom.dev
    kind: OmniNodeClass
    name: default
  requirements:
  - key: karpenter.sh/capacity-type
    operator: In
    values:
    - on-demand
  - key: node.kubernetes.io/instance-type
    operator: In
    values:
    - worker
    - worker-2c-6g
  - key: karpenter.sh/nodepool
    operator: In
    values:
    - default
  - key: karpenter.headroom.dev/omninodeclass
    operator: In
    values:
    - default
  resources:
    requests:
      cpu: 100m
      memory: 100Mi
      nvidia.com/gpu: "0"
      pods: "1"
status:
  allocatable:
    cpu: 1950m
    ephemeral-storage: "35575876812"
    memory: 5375Mi
    pods: "110"
  capacity:
    cpu: "2"
    ephemeral-storage: 37982Mi
    memory: 5859Mi
    pods: "110"
  conditions:
  - lastTransitionTime: "2026-12-25T17:50:15Z"
    message: ""
    observedGeneration: 1
    reason: Launched
    status: "True"
    type: Launched
  - lastTransitionTime: "2026-12-25T17:50:15Z"
    message: ""
    observedGeneration: 1
    reason: ConsistentStateFound
    status: "True"
    type: ConsistentStateFound
  - lastTransitionTime: "2026-12-25T17:50:16Z"
    message: ""
    observedGeneration: 1
    reason: Registered
    status: "True"
    type: Registered
  - lastTransitionTime: "2026-12-25T17:50:16Z"
    message: ""
    observedGeneration: 1
    reason: Initialized
    status: "True"
    type: Initialized
  - lastTransitionTime: "2026-12-25T17:50:16Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  lastPodEventTime: "2026-12-25T17:50:16Z"
  nodeName: talos-8db-195
  providerID: omni://dev/dev-default-hrotnax7gy
