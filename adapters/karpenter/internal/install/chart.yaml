cluster:
  - apiGroups: [""]
    resources: [pods, nodes, namespaces, persistentvolumes, persistentvolumeclaims, replicationcontrollers]
    verbs: [get, list, watch]
  - {apiGroups: [apps], resources: [daemonsets, deployments, replicasets, statefulsets], verbs: [get, list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses, csinodes, volumeattachments], verbs: [get, list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch]}
  - {apiGroups: [karpenter.sh], resources: [nodepools, nodeclaims], verbs: [get, list, watch, update, patch]}
  - {apiGroups: [karpenter.sh], resources: [nodeclaims], verbs: [create, delete]}
  - apiGroups: [karpenter.sh]
    resources: [nodepools/status, nodepools/finalizers, nodeclaims/status, nodeclaims/finalizers]
    verbs: [update, patch]
  - {apiGroups: [karpenter.headroom.dev], resources: [omninodeclasses], verbs: [get, list, watch]}
  - {apiGroups: [karpenter.headroom.dev], resources: [omninodeclasses/status], verbs: [patch]}
  - {apiGroups: [""], resources: [nodes], verbs: [update, patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  # The kubelets' Leases tell a cluster from a copy that has just been restored.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
namespace:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [karpenter-leader-election], verbs: [get, update, patch]}
