package declared_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/hypervisors"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func load(t *testing.T, declared string) (config.Config, error) {
	file := filepath.Join(t.TempDir(), "headroom.yaml")
	text := "omni: {endpoint: 'https://omni.example'}\nhosts: [{name: lab, providerID: lab, disk: {keepFree: 0%}, declared: " + declared + "}]"
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	return config.LoadWithoutSecrets(file)
}

// fitOf counts a class on a declared host, on which Omni has built some machines of it.
func fitOf(t *testing.T, declared, providerData string, built int) model.Fit {
	cfg, err := load(t, declared)
	require.NoError(t, err)
	class := cfg.Platforms.Of("lab").ReadClass(providerData)
	class.Name, class.ProviderID = "vm", "lab"
	now := time.Now()
	omni := model.OmniView{Bootstrapped: now, AsOf: now, Classes: []model.Class{class}}
	for i := range built {
		omni.Requests = append(omni.Requests, model.MachineRequest{ID: fmt.Sprint(i), ProviderID: "lab", Shape: class.Shape, UUID: fmt.Sprint(i)})
	}
	found, err := cfg.Sources["lab"].Examine(t.Context())
	require.NoError(t, err)
	found.View.Began = now
	l := ledger.New(cfg.Ledger, hypervisors.Platform, time.Time{}, nil)
	l.ObserveOmni(omni, now)
	l.ObserveHost("lab", found.View)
	fit, err := l.FitClass("vm", "", now)
	require.NoError(t, err)
	return fit
}

// A node of 96 GiB has 92 for guests, which is five VMs of 16 GiB.
const (
	threeNodes = `nodes: [{name: alpha, cores: 32, memory: 96Gi, disk: 2Ti, devices: {gpu: 1}},
		{name: beta, cores: 32, memory: 96Gi, disk: 2Ti}, {name: gamma, cores: 32, memory: 96Gi, disk: 2Ti}]`
	oneNode   = "cores: 96, memory: 288Gi"
	proxmoxVM = "cores: 8, sockets: 1, memory: 16384, disk_size: 100"
)

func TestCounts(t *testing.T) {
	for name, c := range map[string]struct {
		declared, class string
		built, fits     int
		says            string
	}{
		"a class that is pinned to one node": {"provider: proxmox, " + threeNodes, "node: alpha, " + proxmoxVM, 0, 5, "on node alpha"},
		"its machines are on that node":      {"provider: proxmox, " + threeNodes, "node: alpha, " + proxmoxVM, 2, 3, ""},
		"one that Headroom pins":             {"provider: proxmox, " + threeNodes, proxmoxVM, 0, 15, ""},
		"an unpinned VM may be on any node":  {"provider: proxmox, " + threeNodes, proxmoxVM, 1, 12, ""},
		"a pin on a host without nodes":      {"provider: proxmox, disk: 8Ti, " + oneNode, "node: alpha, " + proxmoxVM, 0, 17, "list them under declared.nodes"},
		"one GPU":                            {"provider: proxmox, " + threeNodes, "pci_devices: [{mapping: gpu}], " + proxmoxVM, 0, 1, "device gpu"},
		"one GPU that is taken":              {"provider: proxmox, " + threeNodes, "pci_devices: [{mapping: gpu}], " + proxmoxVM, 1, 0, "device gpu"},
		"a GPU that is not declared":         {"provider: proxmox, disk: 8Ti, " + oneNode, "pci_devices: [{mapping: gpu}], " + proxmoxVM, 0, 0, "declared.devices"},
		"huge pages":                         {"provider: proxmox, disk: 8Ti, hugePages: 40Gi, " + oneNode, "hugepages: 1GB, numa: true, " + proxmoxVM, 0, 2, "huge pages"},
		"no sockets":                         {"provider: proxmox, " + threeNodes, "cores: 8, memory: 16384, disk_size: 100", 0, 0, "at sockets"},
		"no disk size":                       {"provider: libvirt, " + threeNodes, "cores: 8, memory: 16384", 0, 0, "at disk_size"},
		"twenty more disks": {
			"provider: libvirt, disk: 1200Gi, " + oneNode,
			"cores: 1, memory: 2048, disk_size: 100, additional_disks: [&d {size: 10}, *d, *d, *d, *d, *d, *d, *d, *d, *d, *d, *d, *d, *d, *d, *d, *d, *d, *d, *d]", 0, 4, "",
		},
		"each disk on its own storage": {
			"provider: proxmox, storages: [{name: ssd, size: 1000Gi}, {name: hdd, type: dir, size: 3000Gi}], " + oneNode,
			`storage_selector: name == "ssd", additional_disks: [{disk_size: 1000, storage_selector: storageType == "dir"}], ` + proxmoxVM, 1, 2, "storage hdd",
		},
		"a shared storage counts once": {
			"provider: libvirt, balanced: true, storages: [{name: nfs, size: 700Gi}], nodes: [{name: a, cores: 32, memory: 96Gi}, {name: b, cores: 32, memory: 96Gi}]",
			"cores: 8, memory: 16384, disk_size: 100, storage_pool: nfs", 0, 7, "storage nfs",
		},
		"KubeVirt schedules by room": {"provider: kubevirt, " + threeNodes, "cores: 8, memory: 16384, disk_size: 100", 4, 11, "the hypervisor chooses"},
		"vSphere without DRS":        {"provider: vsphere, " + threeNodes, "datacenter: lab, resource_pool: Resources, template: talos, cpu: 8, memory: 16384, disk_size: 100", 0, 5, "the fullest counts"},
		"a template's disks, and swap": {
			"provider: vsphere, disk: 1000Gi, templates: {talos: [120Gi, 64Gi]}, " + oneNode, "datacenter: lab, resource_pool: Resources, template: talos, cpu: 8, memory: 16384, disk_size: 100", 0, 5, "200 GiB",
		},
		"a template that is not declared": {
			"provider: vsphere, disk: 1000Gi, " + oneNode, "datacenter: lab, resource_pool: Resources, template: talos, cpu: 8, memory: 16384, disk_size: 100", 0, 8, "declared.templates",
		},
		"a Nutanix cluster": {
			"provider: nutanix, disk: 8Ti, nodes: [{name: a, groups: [east], cores: 32, memory: 96Gi}, {name: b, groups: [west], cores: 32, memory: 200Gi}]",
			"cluster_name: east, cpu: 2, cores: 4, memory_mb: 16384, disk_gb: 100", 0, 5, "on node a",
		},
	} {
		t.Run(name, func(t *testing.T) {
			fit := fitOf(t, "{"+c.declared+"}", "{"+c.class+"}", c.built)
			assert.Equal(t, c.fits, fit.Fits, fit.Reason)
			assert.Contains(t, fmt.Sprint(fit.Reason, fit.Warnings), c.says)
		})
	}
}

func TestMistakes(t *testing.T) {
	const node = "{name: a, cores: 1, memory: 8Gi, disk: 1Ti}"
	for declared, says := range map[string]string{
		"nodes: [" + node + ", " + node + "]":                          "nodes[1].name",
		"cores: 4, nodes: [" + node + "]":                              "take those of the whole host out",
		"disk: 1Ti, nodes: [" + node + "]":                             "list them all under storages",
		"nodes: [{name: a, cores: 1, disk: 1Ti}]":                      "nodes[0]: needs cores, memory and disk",
		"cores: 1, memory: 8Gi, storages: [{name: a}]":                 "storages[0]: needs name and size",
		"cores: 1, memory: 8Gi, disk: 1Ti, devices: {gpu: -1}":         "how many there are",
		"cores: 1, memory: 8Gi, disk: 1Ti, hugePages: 8Gi":             "a part of memory",
		"cores: 1, memory: 8Gi, disk: 1Ti, nodes: [{name: a, ram: 1}]": `unknown key "ram"`,
	} {
		_, err := load(t, "{provider: proxmox, "+declared+"}")
		assert.ErrorContains(t, err, says, declared)
	}
}
