// Package demand works out how many machines a cluster's waiting pods need. It is pure.
//
// Demand can cost another cluster its nodes. So where this package cannot tell whether
// a new machine would help a pod, it counts nothing for that pod.
//
// The pods are first put on the nodes that exist or are on their way. A pod that seems to fit on an
// existing node is either about to start there, or waits for a reason that is not known here.
// The rest are packed, largest first, onto the new machines that waste least.
package demand
