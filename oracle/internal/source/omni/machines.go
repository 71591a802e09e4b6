package omni

import (
	"math"
	"slices"

	"github.com/blang/semver/v4"
	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/omni/client/api/omni/specs"
	omnires "github.com/siderolabs/omni/client/pkg/omni/resources/omni"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source/classes"
)

const (
	// labelEvicted keeps Omni from giving a machine to a set. It has no prefix.
	labelEvicted = "evicted"
	// minInstallDisk is the size that a disk must exceed for Omni to install to it.
	minInstallDisk = 5e9
)

type machine struct {
	id     string
	labels resource.Labels
	// offered says that its status lets Omni give it to a set.
	offered   bool
	shape     model.Shape
	talos     model.TalosVersion
	installed bool
}

func toMachine(res *omnires.MachineStatus) machine {
	labels := *res.Metadata().Labels()
	has := func(key string) bool {
		_, ok := labels.Get(key)
		return ok
	}
	talos := toTalosVersion(label(res, omnires.MachineStatusLabelTalosVersion))
	return machine{
		id:     res.Metadata().ID(),
		labels: labels,
		offered: has(omnires.MachineStatusLabelAvailable) && has(omnires.MachineStatusLabelReadyToUse) &&
			has(omnires.MachineStatusLabelReportingEvents) && !has(labelEvicted) && !tearingDown(res) && talos.Known(),
		talos:     talos,
		installed: has(omnires.MachineStatusLabelInstalled),
		shape:     hardwareShape(res.TypedSpec().Value.GetHardware()),
	}
}

// toTalosVersion returns an unknown version for text that is none.
func toTalosVersion(text string) model.TalosVersion {
	version, err := semver.ParseTolerant(text)
	if err != nil {
		return model.TalosVersion{}
	}
	return model.TalosVersion{Major: version.Major, Minor: version.Minor}
}

func readyMade(machines []machine, all []classes.Class, setOfNode map[string]string) []model.ReadyMadeMachine {
	pickers := slices.DeleteFunc(slices.Clone(all), func(class classes.Class) bool { return !class.ReadyMade })
	var matched []model.ReadyMadeMachine
	for _, m := range machines {
		var names []string
		for _, class := range pickers {
			if class.Matches(m.labels) {
				names = append(names, class.Name)
			}
		}
		if len(names) > 0 {
			set, taken := setOfNode[m.id]
			matched = append(matched, model.ReadyMadeMachine{
				ID: m.id, Classes: names, Available: m.offered && !taken, Set: set,
				Shape: m.shape, Talos: m.talos, Uninstalled: !m.installed,
			})
		}
	}
	return matched
}

func hardwareShape(hardware *specs.MachineStatusSpec_HardwareStatus) model.Shape {
	var shape model.Shape
	for _, processor := range hardware.GetProcessors() {
		shape.CPUs += int64(max(processor.GetThreadCount(), processor.GetCoreCount()))
	}
	var mebibytes int64
	for _, module := range hardware.GetMemoryModules() {
		mebibytes += int64(module.GetSizeMb())
	}
	shape.Memory = model.MiB.Times(mebibytes)
	if disk := installDisk(hardware.GetBlockdevices()); disk != nil {
		shape.Disks = []model.Disk{{Size: model.Bytes(1).Times(int64(min(disk.GetSize(), math.MaxInt64)))}}
	}
	return shape
}

type blockDevice = specs.MachineStatusSpec_HardwareStatus_BlockDevice

// installDisk makes Omni's default choice: the disk that Talos is on, or else
// the smallest that can take it, with USB disks last.
func installDisk(disks []*blockDevice) *blockDevice {
	var best *blockDevice
	for _, disk := range disks {
		if disk.GetSystemDisk() {
			return disk
		}
		if disk.GetReadonly() || disk.GetType() == "CD" || disk.GetBusPath() == "/virtual" || disk.GetSize() <= minInstallDisk {
			continue
		}
		usb, bestUSB := disk.GetTransport() == "usb", best.GetTransport() == "usb"
		if best == nil || bestUSB && !usb || bestUSB == usb && disk.GetSize() < best.GetSize() {
			best = disk
		}
	}
	return best
}
