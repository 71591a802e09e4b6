// Package truenas holds the rules of a TrueNAS host, and of the Omni provider that builds VMs on it.
package truenas

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/internal/providerdata"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
	"github.com/headroom-oracle/headroom/oracle/internal/platform/zfs"
)

// Platform implements platform.Platform.
type Platform struct{}

// ReadClass implements platform.Platform.
func (p Platform) ReadClass(providerData string) model.Class {
	vm, warnings, err := providerdata.ReadClass(providerData)
	if err != nil {
		intended, _ := p.ReadRequest(providerData) // It stays empty if the sizes are the problem.
		return model.Class{Problem: err.Error(), Intended: intended, Warnings: warnings}
	}
	_, hasDataDisk := providerdata.DataDisk(providerData)
	return model.Class{Shape: shapeOf(vm), Interfaces: vm.Interfaces, DataDisk: hasDataDisk, Warnings: warnings}
}

// ReadRequest implements platform.Platform.
func (Platform) ReadRequest(providerData string) (model.Shape, error) {
	vm, err := providerdata.ReadRequest(providerData)
	return shapeOf(vm), err
}

func shapeOf(vm providerdata.VM) model.Shape {
	shape := model.Shape{CPUs: vm.CPUs, Memory: model.Bytes(vm.Memory), MinMemory: model.Bytes(vm.MinMemory)}
	for _, disk := range vm.Disks {
		shape.Disks = append(shape.Disks, model.Disk{Pool: disk.Pool, Prefix: disk.Prefix, Size: model.Bytes(disk.Size)})
	}
	return shape
}

// node implements platform.Rules for one read.
type node struct {
	cfg     model.HostConfig
	view    model.HostView
	storage zfs.Storage
	// incusMemory is that of the charged VMs which the provider's gate does not see.
	incusMemory model.Bytes
	thin        thinZvols
}

// Interpret implements platform.Platform.
func (Platform) Interpret(cfg model.HostConfig, view model.HostView, orders []platform.Order) platform.Host {
	n := &node{cfg: cfg, view: view, storage: zfs.Index(view)}
	for _, vm := range view.VMs {
		if vm.Incus && vm.TakesRoom() {
			n.incusMemory = model.Sum(n.incusMemory, vm.Memory)
		}
	}
	n.thin = n.findThinZvols(orders)
	progress, unordered := n.match(orders)
	return platform.Host{
		Progress: progress, Unordered: unordered,
		Pools: n.pools(), Growth: n.growth(),
		KeptFree: zfs.KeptFree(cfg, view), KeptFreeBy: "ZFS",
		Rules: n,
	}
}

func (n *node) pools() (pools []platform.Pool) {
	for _, name := range slices.Sorted(maps.Keys(n.storage.Pools)) {
		root := n.storage.Datasets[name]
		pools = append(pools, platform.Pool{Name: name, Used: root.Used, Available: root.Available, Problem: n.poolProblem(name)})
	}
	return pools
}

func (n *node) Warnings(budget model.Budget, now time.Time) (aboutMemory, aboutDisks []string) {
	if hasZFS := n.view.KeptFree > 0; hasZFS && !n.view.Live.Complete() {
		aboutMemory = append(aboutMemory, "TrueNAS has sent no live memory figures, so what the system and its apps use is not measured: "+
			"check that netdata runs on the host, and until then add the apps to systemReserve")
	}
	if n.view.LiveStopped {
		age := now.Sub(n.view.Live.Arrived).Round(time.Second)
		aboutMemory = append(aboutMemory, fmt.Sprintf("live memory figures stopped, and the last measurement, which is %s old, still counts. "+
			"Apps that have grown since are not seen: check that netdata runs on the host", age))
	}
	for _, pool := range budget.Pools {
		aboutDisks = append(aboutDisks, n.thinWarnings(pool)...)
	}
	return aboutMemory, aboutDisks
}
