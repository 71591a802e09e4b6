package omnisim

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"github.com/siderolabs/omni/client/pkg/omni/resources/omni"
	"go.yaml.in/yaml/v3"

	"github.com/headroom-oracle/headroom/internal/sim/talossim"
)

// Kubelet is what Talos makes of a machine and its config patches.
type Kubelet = talossim.Node

// kubeletOf boots the simulated Talos. An error is its refusal of the machine's config.
func (o *Omni) kubeletOf(member *omni.ClusterMachine) (Kubelet, error) {
	computer, err := o.computerOf(member)
	if err != nil {
		return Kubelet{}, err
	}
	var patches []string
	for _, patch := range o.patchesOf(member) {
		data, err := patch.TypedSpec().Value.GetUncompressedData()
		if err != nil {
			return Kubelet{}, fmt.Errorf("patch %s: %w", patch.Metadata().ID(), err)
		}
		patches = append(patches, string(data.Data()))
		data.Free()
	}
	return talossim.Boot(computer, patches...)
}

func (o *Omni) computerOf(member *omni.ClusterMachine) (talossim.Machine, error) {
	name := label(member, omni.LabelCluster)
	cluster := find[*omni.Cluster](o.journal, name)
	if cluster == nil {
		return talossim.Machine{}, fmt.Errorf("cluster %q does not exist", name)
	}
	// Only AddClusterOn records a version. A cluster that came through the API was created on the one that it has.
	createdOn := cluster.TypedSpec().Value.TalosVersion
	if created := find[*omni.ClusterConfigVersion](o.journal, name); created != nil {
		createdOn = created.TypedSpec().Value.Version
	}
	m, _ := o.machine(member.Metadata().ID())
	// A test need not give a ready-made machine any hardware.
	computer := talossim.Machine{
		CreatedOn:    createdOn,
		Runs:         cluster.TypedSpec().Value.TalosVersion,
		ControlPlane: hasLabel(member, omni.LabelControlPlaneRole),
		CPUs:         cmp.Or(m.CPUs, 2),
		MemoryMiB:    cmp.Or(m.MemoryMiB, 4096),
		DisksGiB:     []int{cmp.Or(m.DiskGiB, 40)},
	}
	if request := find[*infra.MachineRequest](o.journal, m.request); request != nil {
		computer.KernelArgs = request.TypedSpec().Value.KernelArgs
		computer.DisksGiB = append(computer.DisksGiB, extraDisks(request.TypedSpec().Value.ProviderData)...)
	}
	return computer, nil
}

// extraDisks reads the provider data of TrueNAS or Proxmox. Boot has already reported data that is unreadable.
func extraDisks(providerData string) (sizesGiB []int) {
	var data struct {
		Storage    int `yaml:"storage_disk_size"`
		Additional []struct {
			TrueNAS int `yaml:"size"`
			Proxmox int `yaml:"disk_size"`
		} `yaml:"additional_disks"`
	}
	_ = yaml.Unmarshal([]byte(providerData), &data)
	if data.Storage > 0 {
		sizesGiB = append(sizesGiB, data.Storage)
	}
	for _, disk := range data.Additional {
		sizesGiB = append(sizesGiB, cmp.Or(disk.TrueNAS, disk.Proxmox))
	}
	return sizesGiB
}

// checkPatchData is omni.ValidateConfigPatch as an Omni that offers Talos 1.14 has it.
// The loader in the client library is older than that release's documents.
func checkPatchData(data []byte) error {
	var older bytes.Buffer
	encoder, hasNewer := yaml.NewEncoder(&older), false
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document map[string]yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		isNewer, err := talossim.CheckKeys(document["kind"].Value, slices.Collect(maps.Keys(document)))
		if !isNewer && document != nil {
			err = encoder.Encode(document)
		}
		if err != nil {
			return err
		}
		hasNewer = hasNewer || isNewer
	}
	switch {
	case !hasNewer:
		return omni.ValidateConfigPatch(data)
	case older.Len() > 0:
		return omni.ValidateConfigPatch(older.Bytes())
	}
	return nil
}

// patchesOf returns a machine's patches in the order they apply: those of its cluster,
// its set, its ClusterMachine and the machine itself, by ID within each layer.
func (o *Omni) patchesOf(member *omni.ClusterMachine) []*omni.ConfigPatch {
	var cluster, set, clusterMachine, machine []*omni.ConfigPatch
	uuid := member.Metadata().ID()
	for _, patch := range all[*omni.ConfigPatch](o.journal) {
		switch {
		case tearingDown(patch):
		case hasLabel(patch, omni.LabelMachine):
			if label(patch, omni.LabelMachine) == uuid {
				machine = append(machine, patch)
			}
		case label(patch, omni.LabelCluster) != label(member, omni.LabelCluster):
		case hasLabel(patch, omni.LabelClusterMachine):
			if label(patch, omni.LabelClusterMachine) == uuid {
				clusterMachine = append(clusterMachine, patch)
			}
		case !hasLabel(patch, omni.LabelMachineSet):
			cluster = append(cluster, patch)
		case label(patch, omni.LabelMachineSet) == label(member, omni.LabelMachineSet):
			set = append(set, patch)
		}
	}
	return slices.Concat(cluster, set, clusterMachine, machine)
}
