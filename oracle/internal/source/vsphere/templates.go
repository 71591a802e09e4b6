package vsphere

import (
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// templates lists the templates, and then the VMs that are off, since the provider clones those just as well.
func (all *inventory) templates() []model.Template {
	var marked, stopped []ref
	for _, id := range inOrder(all, all.vms) {
		// The provider cannot finish a clone that has no disk.
		switch m := all.vms[id]; {
		case len(m.disks) == 0:
		case m.isTemplate:
			marked = append(marked, id)
		case m.state == model.VMStopped:
			stopped = append(stopped, id)
		}
	}

	names, sources := all.vmNames(), slices.Concat(marked, stopped)
	bearers := map[string][]ref{}
	for _, id := range sources {
		for _, name := range names[id] {
			bearers[name] = append(bearers[name], id)
		}
	}
	var templates []model.Template
	for _, id := range sources {
		own := model.Template{Disks: all.largestDisks(id)}
		for _, name := range names[id] {
			// Each datacenter may have a template of one name. That name then stands for the largest of their disks.
			if len(bearers[name]) == 1 {
				own.Names = append(own.Names, name)
			} else if bearers[name][0] == id {
				templates = append(templates, model.Template{Names: []string{name}, Disks: all.largestDisks(bearers[name]...)})
			}
		}
		templates = append(templates, own)
	}
	return templates
}

// largestDisks returns the largest first disk of some VMs, the largest second one, and so on.
func (all *inventory) largestDisks(vms ...ref) (sizes []model.Bytes) {
	for _, id := range vms {
		for i, d := range all.vms[id].disks {
			if i == len(sizes) {
				sizes = append(sizes, 0)
			}
			sizes[i] = max(sizes[i], d.size)
		}
	}
	return sizes
}
