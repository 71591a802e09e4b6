# What the adapter for all clusters needs beyond the chart's rules.
cluster:
  # These make the defaults.
  - {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [create]}
  - {apiGroups: [karpenter.headroom.dev], resources: [omninodeclasses], verbs: [create]}
  # This shows a Cluster Autoscaler that takes no lease.
  - {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [list]}
# These take the place of the chart's, since the lease has another name.
namespace:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [headroom-one-adapter], verbs: [get, update, delete]}
