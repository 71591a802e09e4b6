package nutanix

import (
	"cmp"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// These are the parts of Prism Central's replies that are read. It leaves out any field that has no value.

type reference struct {
	ID string `json:"extId"`
}

func (r reference) id() string { return r.ID }

type clusterRow struct {
	reference
	Name string `json:"name"`
	// VMCount includes the controller VMs.
	VMCount *int `json:"vmCount"`
	Nodes   struct {
		Count int `json:"numberOfNodes"`
	} `json:"nodes"`
	Config struct {
		Functions   []string `json:"clusterFunction"`
		Hypervisors []string `json:"hypervisorTypes"`
		IsAvailable *bool    `json:"isAvailable"`
		Build       struct {
			Version string `json:"version"`
		} `json:"buildInfo"`
	} `json:"config"`
}

// isPrismCentral is true of the entry that Prism Central has for itself among its clusters.
func (c clusterRow) isPrismCentral() bool {
	return slices.Contains(c.Config.Functions, "PRISM_CENTRAL")
}

// takesVMs says that the provider can build on the cluster.
func (c clusterRow) takesVMs() bool {
	return !c.isPrismCentral() && slices.Contains(c.Config.Hypervisors, "AHV")
}

func (c clusterRow) isReachable() bool { return c.Config.IsAvailable == nil || *c.Config.IsAvailable }

type hostRow struct {
	reference
	Name        string      `json:"hostName"`
	Type        string      `json:"hostType"`
	Memory      model.Bytes `json:"memorySizeBytes"`
	Threads     int64       `json:"numberOfCpuThreads"`
	Maintenance string      `json:"maintenanceState"`
	Status      string      `json:"nodeStatus"`
	IsDegraded  bool        `json:"isDegraded"`
	// GPUs has a name for each card. A host without any has one empty name.
	GPUs       []string `json:"gpuList"`
	Hypervisor struct {
		State      string `json:"state"`
		Connection string `json:"acropolisConnectionState"`
	} `json:"hypervisor"`
}

// vmRow leaves out guestCustomization, which may hold Omni's join token.
type vmRow struct {
	reference
	Name       string      `json:"name"`
	BIOSUUID   string      `json:"biosUuid"`
	PowerState string      `json:"powerState"`
	Memory     model.Bytes `json:"memorySizeBytes"`
	Sockets    int32       `json:"numSockets"`
	Cores      int32       `json:"numCoresPerSocket"`
	Threads    int32       `json:"numThreadsPerCore"`
	Cluster    reference   `json:"cluster"`
	Host       reference   `json:"host"`
	Disks      []diskRow   `json:"disks"`
	GPUs       []struct {
		Name string `json:"name"`
		Mode string `json:"mode"`
	} `json:"gpus"`
}

func (vm vmRow) isOff() bool { return vm.PowerState == "OFF" }

type diskRow struct {
	Address struct {
		Bus   string `json:"busType"`
		Index int    `json:"index"`
	} `json:"diskAddress"`
	// Backing has neither figure where the disk stands for a volume group.
	Backing struct {
		Size      model.Bytes `json:"diskSizeBytes"`
		Container reference   `json:"storageContainer"`
	} `json:"backingInfo"`
}

type containerRow struct {
	// A list has only ContainerID in some releases.
	ID          string `json:"extId"`
	ContainerID string `json:"containerExtId"`
	Name        string `json:"name"`
	Cluster     string `json:"clusterExtId"`
	Copies      int64  `json:"replicationFactor"`
	IsLeaving   bool   `json:"isMarkedForRemoval"`
	// OnlyHost is set for a container without replication, which lies on one node.
	OnlyHost string `json:"affinityHostExtId"`
	// Limit and Reserved are set by an admin, and count one copy.
	Limit    model.Bytes `json:"logicalAdvertisedCapacityBytes"`
	Reserved model.Bytes `json:"logicalExplicitReservedCapacityBytes"`
}

func (c containerRow) id() string { return cmp.Or(c.ContainerID, c.ID) }

type gpuProfileRow struct {
	reference
	Config struct {
		Name string `json:"deviceName"`
	} `json:"physicalGpuConfig"`
}
