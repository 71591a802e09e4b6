package snapshot

import "github.com/headroom-oracle/headroom/oracle/internal/model"

// These types are for hosts that are counted node by node.

type siting struct {
	Node, Group, Template string
	Devices               []string
	HugePages             bool
}

type nodeView struct {
	Name, Problem                 string
	Groups                        []string
	AnyName, InAnyGroup, Balanced bool
	Memory, Failover, HugePages   model.Bytes
	Cores                         int64
	Devices                       map[string]int
	WithoutZFS                    bool
	KeptFree                      model.Bytes
	Live                          liveMemory
}

type storage struct {
	Name, Type, Backing, Problem string
	Aliases, Nodes               []string
	AnyName, Shared              bool
	Used, Available, Growth      model.Bytes
	Copies                       int64
	BlockSize                    model.Bytes
	Vdevs                        []vdev
}

type template struct {
	Names []string
	Disks []model.Bytes
}
