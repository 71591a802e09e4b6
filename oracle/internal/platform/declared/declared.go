// Package declared holds the rules of a host that cannot be read, and whose size is written in the configuration.
// It has no gates, and Omni's requests stand in for its VMs.
//
// A host that lists nodes, storages or devices is counted node by node. Any other is one lump, with all its disks in one pool.
package declared

import (
	"fmt"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
	"github.com/headroom-oracle/headroom/oracle/internal/platform/clustered"
)

// Platform implements platform.Platform. The zero Platform has the rules, and can read no provider data.
type Platform struct {
	Reader clustered.Platform
	// IsLump says that the host lists no nodes, storages or devices.
	IsLump bool
	// Templates are those whose disks are declared.
	Templates []string
}

// ReadClass implements platform.Platform.
func (p Platform) ReadClass(providerData string) model.Class {
	class := p.Reader.ReadClass(providerData)
	doubt := func(format string, args ...any) {
		class.Warnings, class.IsEstimate = append(class.Warnings, fmt.Sprintf(format, args...)), true
	}
	asked := class.Shape
	class.Shape, class.Intended = p.asDeclared(class.Shape), p.asDeclared(class.Intended)
	if asked.Template != class.Shape.Template {
		doubt("the disks of template %.80q are not counted: list them under declared.templates", asked.Template)
	}
	if !p.IsLump {
		return class
	}
	if asked.Node != "" {
		doubt("the class is pinned to node %.80q, and the host is counted as one node: if it has several, list them under declared.nodes", asked.Node)
	}
	if asked.HugePages {
		doubt("the class needs huge pages, which are counted as plain memory: give the host's under declared.hugePages")
	}
	if len(asked.Devices) > 0 {
		problem := fmt.Sprintf("the class needs the device %.80q, and the host declares none: count it under declared.devices", asked.Devices[0])
		return model.Class{Problem: problem, Intended: class.Shape}
	}
	return class
}

// ReadRequest implements platform.Platform.
func (p Platform) ReadRequest(providerData string) (model.Shape, error) {
	shape, err := p.Reader.ReadRequest(providerData)
	return p.asDeclared(shape), err
}

// asDeclared leaves out what the host's declaration cannot tell apart.
func (p Platform) asDeclared(shape model.Shape) model.Shape {
	if !slices.Contains(p.Templates, shape.Template) {
		shape.Template = ""
	}
	if !p.IsLump {
		return shape
	}
	plain := model.Shape{CPUs: shape.CPUs, Memory: shape.Memory}
	for _, disk := range shape.Disks {
		plain.Disks = append(plain.Disks, model.Disk{Size: disk.Size})
	}
	return plain
}

// Interpret implements platform.Platform. A lump's datasets are its pools.
func (Platform) Interpret(cfg model.HostConfig, view model.HostView, orders []platform.Order) platform.Host {
	host := platform.Host{Rules: lumpRules{host: cfg.Name, pools: view.Datasets}}
	if len(view.Nodes) > 0 {
		host = platform.Host{Rules: clustered.Rules{}, Land: clustered.LandingsOf(view)}
	}
	for _, pool := range view.Datasets {
		host.Pools = append(host.Pools, platform.Pool{Name: pool.Name, Used: pool.Used, Available: pool.Available})
	}
	for _, order := range orders {
		// The pool's size never changes, so a machine's disks are charged for as long as it is.
		progress := platform.Progress{Unbuilt: order.Shape.Disks}
		if providerHasBuiltIt := order.UUID != "" && order.State != model.MachineDropped; providerHasBuiltIt {
			shape := order.Shape
			progress.VM = &model.VM{
				Name: order.Name, State: model.VMRunning, CPUs: shape.CPUs, Memory: shape.Memory, MinMemory: shape.MinMemory,
				Devices: shape.Devices, HugePages: shape.HugePages,
			}
		}
		host.Progress = append(host.Progress, progress)
	}
	return host
}
