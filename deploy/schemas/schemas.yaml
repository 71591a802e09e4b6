# The source of each chart's values.schema.json. After a change, run `make generate`.

# What more than one place uses. An anchor (&name) is used as *name, and `<<` takes in all of its keys.
shared:
  - &text {type: string, minLength: 1}
  - &texts {type: array, items: *text}
  - &textMap {type: object, additionalProperties: {type: string}}
  - &objects {type: array, items: {type: object}}
  - &duration {type: string, pattern: '^([0-9.]+(ms|s|m|h))+$'}
  - &flags {type: object, additionalProperties: {type: [string, number, boolean]}}
  - &closed {type: object, additionalProperties: false}

  # The values of every chart. Helm itself adds common and global.
  - &podValues
    image: {type: string}
    secrets: *texts
    env: *objects
    resources: {type: object}
    imagePullSecrets: *objects
    podAnnotations: *textMap
    priorityClassName: {type: string}
    nodeSelector: *textMap
    topologySpreadConstraints: *objects
    tolerations: *objects
    common: {type: object}
    global: {type: object}

  # The values of both adapters' charts.
  - &adapterValues
    <<: *podValues
    cluster: {type: string}
    oracle:
      <<: *closed
      properties:
        address: *text
        tokenFile: *text
        caFile: *text
        tls: {type: boolean}
        allowCleartextToken: {type: boolean}
    omni:
      <<: *closed
      properties:
        endpoint: *text
        serviceAccountKeyFile: *text
        insecureSkipVerify: {type: boolean}
    timeouts:
      type: object
      propertyNames:
        enum: [join, giveUp, orphan, disconnect, removal, leftover, debt, debtCheck, handover, budgetWait,
               callOff, drainRetry, drainPatience, warmRetry, warmGrace, nodeCheck, podCheck, demandCheck, underused, kubeconfig]
      additionalProperties: *duration
    trustNodeNames: {type: boolean}
    observe: {type: boolean}
    kubeconfigSecret: {type: string}
    rbacOnlyFor: {type: string}

  # An adapter's chart needs these values, unless it only grants rights.
  - &runsAdapter {properties: {rbacOnlyFor: {const: ''}}}
  - &neededByAdapter
    cluster: *text
    secrets: {minItems: 1}
    oracle: {required: [address]}
    omni: {required: [endpoint, serviceAccountKeyFile]}

charts:
  headroom:
    <<: *closed
    properties:
      <<: *podValues
      secrets: {<<: *texts, minItems: 1}
      config:
        <<: *closed
        required: [hosts, tokens]
        properties:
          hosts: {type: array, minItems: 1}
          tokens: {type: array, minItems: 1}
          tls: {type: object}
          maxAge: *duration
          omni: {type: object}
          classFiles: *texts
          rateLimit: {type: integer}
          timezone: *text
          lead: *duration
          clusters: {type: object}
          freezes: *objects
          notifications: *objects
      sqlite:
        <<: *closed
        properties:
          size: *text
          storageClass: {type: string}
          node: {type: string}
      postgres:
        <<: *closed
        properties:
          secret: {type: string}
          key: *text
          replicas: {type: integer, minimum: 1}
      service:
        <<: *closed
        properties:
          type: {enum: [ClusterIP, NodePort, LoadBalancer]}
          annotations: *textMap

  headroom-cluster-autoscaler:
    <<: *closed
    properties:
      <<: *adapterValues
      accessFromOmni: {type: boolean}
      groups:
        type: array
        items:
          <<: *closed
          required: [name, max]
          properties:
            name: *text
            class: *text
            extends: *text
            min: {type: integer, minimum: 0, maximum: 1000}
            max: {type: integer, minimum: 0, maximum: 1000}
            labels: *textMap
            taints: *texts
            resources: {type: object, additionalProperties: {type: integer}}
            shape:
              <<: *closed
              properties:
                cpus: {type: integer}
                memory: *text
                disk: *text
      autoscaler:
        <<: *closed
        properties:
          image: {type: string}
          kubernetesVersion: {type: string, pattern: '^(v?[0-9]+\.[0-9]+(\.[0-9]+)?)?$'}
          grpcTimeout: *duration
          flags: *flags
          resources: {type: object}
    if: *runsAdapter
    then:
      properties: *neededByAdapter

  headroom-karpenter:
    <<: *closed
    properties:
      <<: *adapterValues
      crds: {type: boolean}
      flags: *flags
      replicas: {type: integer, minimum: 0}
    if: *runsAdapter
    then:
      properties: *neededByAdapter
