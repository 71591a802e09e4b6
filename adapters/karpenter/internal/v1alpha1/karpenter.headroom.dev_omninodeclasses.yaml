---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  name: omninodeclasses.karpenter.headroom.dev
spec:
  group: karpenter.headroom.dev
  names:
    categories:
    - karpenter
    kind: OmniNodeClass
    listKind: OmniNodeClassList
    plural: omninodeclasses
    shortNames:
    - onc
    singular: omninodeclass
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Valid")].status
      name: Valid
      type: string
    - jsonPath: .status.conditions[?(@.type=="Valid")].message
      name: Problem
      type: string
    - jsonPath: .status.conditions[?(@.type=="AsConfigured")].message
      name: Warning
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: OmniNodeClass says which machines Karpenter may ask Omni for.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec lists the instance types to offer.
            properties:
              classes:
                description: Classes offers existing MachineClasses.
                items:
                  description: ClassTerm selects MachineClasses.
                  properties:
                    family:
                      description: Family defaults to the name of the class, or of
                        the base.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                      type: string
                    generation:
                      description: Generation defaults to 1.
                      format: int32
                      minimum: 1
                      type: integer
                    matchLabels:
                      additionalProperties:
                        type: string
                      description: MatchLabels selects the classes that have all these
                        labels in Omni.
                      maxProperties: 20
                      minProperties: 1
                      type: object
                    name:
                      maxLength: 253
                      minLength: 1
                      type: string
                    resources:
                      additionalProperties:
                        format: int64
                        type: integer
                      description: Resources are the extended resources of each machine,
                        such as nvidia.com/gpu.
                      maxProperties: 20
                      type: object
                    shape:
                      description: Shape replaces the hardware that Omni reports for
                        ready-made machines.
                      properties:
                        cpus:
                          format: int64
                          minimum: 1
                          type: integer
                        disk:
                          anyOf:
                          - type: integer
                          - type: string
                          description: Disk is the system disk.
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        memory:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                      required:
                      - cpus
                      - disk
                      - memory
                      type: object
                  type: object
                  x-kubernetes-validations:
                  - message: give either name or matchLabels
                    rule: has(self.name) != has(self.matchLabels)
                maxItems: 50
                minItems: 1
                type: array
              extends:
                description: Extends names a MachineSet whose config patches and extensions
                  each machine gets a copy of.
                maxLength: 253
                type: string
              shapes:
                description: Shapes offers sizes whose MachineClasses are made when
                  first needed.
                items:
                  description: ShapeTerm offers each of its vCPU counts with each
                    of its memory sizes and ratios.
                  properties:
                    base:
                      description: Base is the MachineClass that gives everything
                        but vCPUs and memory.
                      maxLength: 253
                      minLength: 1
                      type: string
                    cpus:
                      items:
                        format: int64
                        maximum: 255
                        minimum: 1
                        type: integer
                      maxItems: 16
                      minItems: 1
                      type: array
                    dataDisk:
                      description: DataDisk keeps the disk that the base has for Longhorn's
                        replicas. By default new machines lack it.
                      type: boolean
                    family:
                      description: Family defaults to the name of the class, or of
                        the base.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                      type: string
                    generation:
                      description: Generation defaults to 1.
                      format: int32
                      minimum: 1
                      type: integer
                    memory:
                      description: Memory lists sizes, such as 8Gi.
                      items:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      maxItems: 16
                      minItems: 1
                      type: array
                    memoryPerCPU:
                      description: MemoryPerCPU lists ratios, such as 2Gi.
                      items:
                        anyOf:
                        - type: integer
                        - type: string
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      maxItems: 16
                      minItems: 1
                      type: array
                  required:
                  - base
                  - cpus
                  type: object
                  x-kubernetes-validations:
                  - message: give memory, memoryPerCPU or both
                    rule: has(self.memory) || has(self.memoryPerCPU)
                maxItems: 10
                minItems: 1
                type: array
              sized:
                description: Sized offers VMs that are cut to the size of their pods.
                items:
                  description: SizedTerm offers VMs of any size up to a ceiling.
                  properties:
                    base:
                      description: Base is the MachineClass that gives everything
                        but vCPUs and memory.
                      maxLength: 253
                      minLength: 1
                      type: string
                    dataDisk:
                      description: DataDisk keeps the disk that the base has for Longhorn's
                        replicas. By default new machines lack it.
                      type: boolean
                    family:
                      description: Family defaults to the name of the class, or of
                        the base.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                      type: string
                    generation:
                      description: Generation defaults to 1.
                      format: int32
                      minimum: 1
                      type: integer
                    maxCPUs:
                      description: MaxCPUs is the most vCPUs of one VM. It defaults
                        to what the host allows.
                      format: int64
                      maximum: 255
                      minimum: 1
                      type: integer
                    maxMemory:
                      anyOf:
                      - type: integer
                      - type: string
                      description: MaxMemory is the most memory of one VM, such as
                        64Gi. It defaults to what the host allows.
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                  required:
                  - base
                  type: object
                maxItems: 10
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - base
                x-kubernetes-list-type: map
            type: object
            x-kubernetes-validations:
            - message: give at least one of sized, classes and shapes
              rule: has(self.sized) || has(self.classes) || has(self.shapes)
          status:
            description: Status outlasts a restart, so that no node drifts while Omni
              or the oracle is away.
            properties:
              conditions:
                items:
                  description: Condition aliases the upstream type and adds additional
                    helper methods
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              instanceTypes:
                items:
                  description: InstanceType is one entry of the spec, resolved.
                  properties:
                    arch:
                      type: string
                    class:
                      description: Class is the MachineClass, or with Generated the
                        base.
                      type: string
                    cpus:
                      format: int64
                      minimum: 1
                      type: integer
                    disk:
                      anyOf:
                      - type: integer
                      - type: string
                      description: Disk is the system disk.
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    family:
                      description: Family defaults to the name of the class, or of
                        the base.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                      type: string
                    generated:
                      type: boolean
                    generation:
                      description: Generation defaults to 1.
                      format: int32
                      minimum: 1
                      type: integer
                    memory:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    name:
                      type: string
                    resources:
                      additionalProperties:
                        format: int64
                        type: integer
                      type: object
                    revision:
                      description: Revision is a digest of the class. A node of another
                        revision has drifted.
                      type: string
                    sized:
                      description: Sized says that it is one size of a SizeRange.
                        Such a type is also Generated.
                      type: boolean
                    withoutDataDisk:
                      description: WithoutDataDisk says that new machines lack the
                        data disk that the base has. A change drifts no node.
                      type: boolean
                    zone:
                      type: string
                  required:
                  - arch
                  - class
                  - cpus
                  - disk
                  - memory
                  - name
                  - revision
                  - zone
                  type: object
                type: array
              sized:
                description: Sized has one entry for all the sizes of a base.
                items:
                  description: SizeRange is one entry of the spec's sized, resolved.
                  properties:
                    ceiling:
                      description: Ceiling is the largest VM. The others differ from
                        it only in name, vCPUs and memory.
                      properties:
                        arch:
                          type: string
                        class:
                          description: Class is the MachineClass, or with Generated
                            the base.
                          type: string
                        cpus:
                          format: int64
                          minimum: 1
                          type: integer
                        disk:
                          anyOf:
                          - type: integer
                          - type: string
                          description: Disk is the system disk.
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        family:
                          description: Family defaults to the name of the class, or
                            of the base.
                          maxLength: 63
                          pattern: ^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$
                          type: string
                        generated:
                          type: boolean
                        generation:
                          description: Generation defaults to 1.
                          format: int32
                          minimum: 1
                          type: integer
                        memory:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        name:
                          type: string
                        resources:
                          additionalProperties:
                            format: int64
                            type: integer
                          type: object
                        revision:
                          description: Revision is a digest of the class. A node of
                            another revision has drifted.
                          type: string
                        sized:
                          description: Sized says that it is one size of a SizeRange.
                            Such a type is also Generated.
                          type: boolean
                        withoutDataDisk:
                          description: WithoutDataDisk says that new machines lack
                            the data disk that the base has. A change drifts no node.
                          type: boolean
                        zone:
                          type: string
                      required:
                      - arch
                      - class
                      - cpus
                      - disk
                      - memory
                      - name
                      - revision
                      - zone
                      type: object
                    sharedCPUs:
                      description: SharedCPUs and SharedMemory are what pods may ask
                        for together on one VM. A larger pod gets a VM of its own.
                      format: int64
                      type: integer
                    sharedMemory:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                  required:
                  - ceiling
                  - sharedCPUs
                  - sharedMemory
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
