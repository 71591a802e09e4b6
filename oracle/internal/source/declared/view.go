package declared

import (
	"cmp"
	"maps"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// view has no VMs: what is in use comes from Omni alone.
func (s *Section) view(cfg model.HostConfig) model.HostView {
	view := model.HostView{Version: "declared"}
	if s.isLump() {
		view.Memory, view.Cores = model.Bytes(s.Memory), s.Cores
		view.Pools = []model.Pool{{Name: cfg.DefaultPool}}
		view.Datasets = []model.Dataset{{Name: cfg.DefaultPool, Available: model.Bytes(s.Disk)}}
		return view
	}

	view.Pins, view.SwapsToDisk = s.provider() == "proxmox" && len(s.Nodes) > 0, s.provider() == "vsphere"
	nodes := slices.SortedFunc(slices.Values(s.Nodes), func(a, b Node) int { return cmp.Compare(a.Name, b.Name) })
	if len(nodes) == 0 {
		nodes = []Node{{Name: cfg.Name, Hardware: s.Hardware}}
	}
	var names []string
	for _, node := range nodes {
		names = append(names, node.Name)
		view.Nodes = append(view.Nodes, s.nodeView(node))
		view.Storages = append(view.Storages, node.storages(cfg.DefaultPool, false, node.Name)...)
	}
	if len(s.Nodes) > 0 {
		view.Storages = append(view.Storages, s.storages(cfg.DefaultPool, true, names...)...)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Templates)) {
		template := model.Template{Names: []string{name}}
		for _, size := range s.Templates[name] {
			template.Disks = append(template.Disks, model.Bytes(size))
		}
		view.Templates = append(view.Templates, template)
	}
	return view
}

func (s *Section) nodeView(node Node) model.NodeView {
	// Kubernetes and AHV schedule a VM where it fits.
	isBalanced := s.provider() == "kubevirt" || s.provider() == "nutanix"
	if s.Balanced != nil {
		isBalanced = *s.Balanced
	}
	return model.NodeView{
		Name: node.Name, Groups: node.Groups, AnyName: len(s.Nodes) == 0, InAnyGroup: len(node.Groups) == 0, Balanced: isBalanced,
		Memory: model.Bytes(node.Memory), Cores: node.Cores, HugePages: model.Bytes(node.HugePages), Devices: node.Devices,
	}
}

func (h Hardware) storages(defaultPool string, isShared bool, nodes ...string) (storages []model.Storage) {
	if h.Disk > 0 {
		return []model.Storage{{Name: defaultPool, AnyName: true, Nodes: nodes, Shared: isShared, Available: model.Bytes(h.Disk)}}
	}
	for _, s := range h.Storages {
		storages = append(storages, model.Storage{Name: s.Name, Type: s.Type, Nodes: nodes, Shared: isShared, Available: model.Bytes(s.Size)})
	}
	return storages
}
