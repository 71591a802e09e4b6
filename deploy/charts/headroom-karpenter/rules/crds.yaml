cluster:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [nodepools.karpenter.sh, nodeclaims.karpenter.sh, omninodeclasses.karpenter.headroom.dev]
    verbs: [create, patch]
