// Package talossim stands in for Talos 1.11 to 1.14 and its kubelet. It merges a machine's config patches,
// refuses what Talos refuses, and works out the Node. It follows the source of Talos, Kubernetes and Linux,
// and shares nothing with the code that predicts Nodes.
package talossim

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// Machine is a computer that is about to join a cluster.
type Machine struct {
	// CreatedOn is the Talos version for which the cluster's config is generated, and Runs the one that boots.
	CreatedOn, Runs string
	ControlPlane    bool
	CPUs, MemoryMiB int
	// DisksGiB starts with the system disk.
	DisksGiB []int
	// KernelArgs are those of the boot image.
	KernelArgs []string
	// GRUB is true for a machine that boots by BIOS. With UEFI, Talos ignores install.extraKernelArgs.
	GRUB bool
}

// Metadata is a set of labels and taints.
type Metadata struct {
	Labels map[string]string
	Taints []corev1.Taint
}

// Node is what a machine becomes.
type Node struct {
	// Failure says why the machine never registers, though Talos accepted its config.
	Failure    string
	ProviderID string
	// Registered is what the kubelet creates the Node with. Talos then sends Requested, in one update.
	Registered, Requested Metadata
	// Metadata is what the Node has in the end.
	Metadata
	Capacity, Allocatable corev1.ResourceList
	// Hostname is empty unless the config or the kernel's arguments fix it. Addresses are the fixed ones.
	Hostname  string
	Addresses []string
}

// Boot lays the patches, in order, over a generated config. An error is the refusal of that config.
func Boot(machine Machine, patches ...string) (Node, error) {
	createdOn, err := minorOf(machine.CreatedOn)
	if err != nil {
		return Node{}, err
	}
	runs, err := minorOf(machine.Runs)
	if err != nil {
		return Node{}, err
	}
	merged := generate(createdOn)
	for _, patch := range patches {
		if err := merged.apply(patch); err != nil {
			return Node{}, err
		}
	}
	b := boot{Machine: machine, release: runs, config: merged}
	if err := b.validate(); err != nil {
		return Node{}, err
	}
	node, err := b.node()
	if err != nil {
		node = Node{Failure: err.Error()}
	}
	return node, nil
}

// boot is a machine with its merged config.
type boot struct {
	Machine
	// release is the minor version of the Talos that runs.
	release int
	config  config
}

func (b boot) node() (node Node, err error) {
	if node, err = b.register(); err != nil {
		return node, err
	}
	node.Hostname, node.Addresses = b.hostname(), b.addresses()
	node.Capacity, node.Allocatable, err = b.resources()
	return node, err
}

func minorOf(version string) (minor int, err error) {
	for _, format := range []string{"1.%d", "v1.%d"} {
		if _, err := fmt.Sscanf(version, format, &minor); err == nil {
			return minor, nil
		}
	}
	return 0, fmt.Errorf("error parsing version %q", version)
}
