package vsphere

import (
	"maps"
	"slices"
	"time"

	"github.com/vmware/govmomi/vim25/types"
)

const (
	// pageSize keeps a reply near 1 MiB, since a VM's devices take about 10 KiB.
	pageSize  = 100
	mostPages = 500
)

// ref identifies an object in vCenter.
type ref = types.ManagedObjectReference

// properties is all that is read, by the kind of object. A kind includes those derived from it.
//
// A VM's config.extraConfig holds Omni's join token. Never add it here, nor config, which contains it.
var properties = map[string][]string{
	"Folder":                 {"name", "parent"},
	"Datacenter":             {"name", "parent", "hostFolder", "vmFolder", "datastoreFolder"},
	"ComputeResource":        {"name", "parent", "host"},
	"ClusterComputeResource": {"name", "parent", "host", "configurationEx"},
	"ResourcePool":           {"name", "parent", "owner", "config.memoryAllocation.limit"},
	"VirtualApp":             {"name", "parent", "parentFolder"},
	"Datastore":              {"name", "parent", "summary", "host", "info.timestamp"},
	"HostSystem": {
		"name", "parent", "vm", "summary.hardware", "config.pciPassthruInfo", "config.autoStart",
		"runtime.connectionState", "runtime.powerState", "runtime.inMaintenanceMode", "runtime.inQuarantineMode",
	},
	"VirtualMachine": {
		"name", "parent", "parentVApp", "datastore", "config.hardware.device", "config.createDate", "storage.perDatastoreUsage",
		"summary.config.template", "summary.config.vmPathName", "summary.config.numCpu", "summary.config.memorySizeMB", "summary.config.memoryReservation",
		"runtime.host", "runtime.connectionState", "runtime.powerState", "runtime.bootTime",
	},
}

// filterOver asks for the properties of all that a container view lists.
func filterOver(view ref) types.PropertyFilterSpec {
	filter := types.PropertyFilterSpec{ObjectSet: []types.ObjectSpec{{
		Obj: view, Skip: new(true), SelectSet: []types.BaseSelectionSpec{&types.TraversalSpec{Type: "ContainerView", Path: "view"}},
	}}}
	for _, kind := range slices.Sorted(maps.Keys(properties)) {
		filter.PropSet = append(filter.PropSet, types.PropertySpec{Type: kind, PathSet: properties[kind]})
	}
	return filter
}

// values are the properties of one object, as they are decoded.
type values struct {
	byPath map[string]any
	// odd names a property that has another type than the API gives it.
	odd string
}

func valuesOf(object types.ObjectContent) *values {
	v := &values{byPath: make(map[string]any, len(object.PropSet))}
	for _, property := range object.PropSet {
		v.byPath[property.Name] = property.Val
	}
	return v
}

// get returns the zero value for a property that is not set, which vCenter leaves out.
func get[T any](v *values, path string) T {
	value := v.byPath[path]
	typed, ok := value.(T)
	if value != nil && !ok {
		v.odd = path
	}
	return typed
}

func (v *values) refs(path string) []ref {
	return get[types.ArrayOfManagedObjectReference](v, path).ManagedObjectReference
}

func (v *values) time(path string) time.Time { return get[time.Time](v, path) }

func isTrue(flag *bool) bool { return flag != nil && *flag }

// isTrueOrUnset is for the flags whose default is true.
func isTrueOrUnset(flag *bool) bool { return flag == nil || *flag }
