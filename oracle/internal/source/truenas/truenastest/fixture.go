package truenastest

import (
	"strconv"
	"strings"
)

// object is a JSON object.
type object = map[string]any

const (
	poolName      = "default"
	poolAvailable = 2_739_396_052_608
	poolUsed      = 1_118_366_437_072

	guestDisk         = poolName + "/guests/workstation"
	guestDiskSize     = 256 << 30
	guestDiskReserved = 279_179_165_696
	guestDiskWritten  = 20_385_078_208

	scratchSize     = 1 << 30
	scratchReserved = 2_183_135_232
	scratchWritten  = 76_384
)

// fixture maps methods to their results, for a host with 64 GB, 24 threads, one
// 8 GiB guest and a raidz1 pool of three disks. The figures are a real host's.
// It has the fields that Headroom reads, and devices that it must pass over.
func fixture() object {
	return object{
		"system.info":        object{"version": "25.10.1", "physmem": int64(66_513_752_064), "cores": 24, "physical_cores": 12},
		"vm.query":           []object{guest()},
		"pool.query":         []object{pool()},
		"pool.dataset.query": []object{poolRoot()},
	}
}

func guest() object {
	return object{
		"id":          1,
		"name":        "workstation",
		"description": "",
		"uuid":        "6f1d2c3b-5a49-4e87-9b60-0c1d2e3f4a5b",
		"autostart":   true,
		"memory":      8192,
		"min_memory":  nil,
		"vcpus":       1,
		"cores":       4,
		"threads":     2,
		"status":      object{"state": "RUNNING", "domain_state": "RUNNING"},
		"devices": []object{
			{"attributes": object{"dtype": "DISPLAY", "type": "VNC"}},
			{"attributes": object{"dtype": "DISK", "type": "VIRTIO", "path": "/dev/zvol/" + guestDisk}},
			{"attributes": object{"dtype": "NIC", "type": "VIRTIO", "nic_attach": "br0"}},
		},
	}
}

func pool() object {
	raidz := vdev("raidz1-0", "RAIDZ1", vdev("one", "DISK"), vdev("two", "DISK"), vdev("three", "DISK"))
	return object{
		"name":   poolName,
		"status": "ONLINE",
		"topology": object{
			"data":  []object{raidz},
			"cache": []object{vdev("fast", "DISK")},
			"spare": []object{vdev("idle", "DISK")},
		},
	}
}

func vdev(name, kind string, children ...object) object {
	return object{
		"name":     name,
		"type":     kind,
		"stats":    object{"configured_ashift": 12, "logical_ashift": 9},
		"children": append([]object{}, children...),
	}
}

func poolRoot() object {
	return filesystem(poolName, poolUsed,
		filesystem(poolName+"/guests", guestDiskReserved+scratchReserved,
			volume(guestDisk, guestDiskSize, guestDiskReserved, guestDiskWritten),
			volume(poolName+"/guests/scratch", scratchSize, scratchReserved, scratchWritten),
		),
	)
}

func filesystem(name string, used int64, children ...object) object {
	row := dataset(name, "FILESYSTEM", children)
	row["available"] = size(poolAvailable)
	row["used"] = size(used)
	row["quota"] = object{"rawvalue": "0", "parsed": nil}
	return row
}

// volume is thick, so it may also use what it has reserved and not yet written.
func volume(name string, volumeSize, reserved, written int64) object {
	row := dataset(name, "VOLUME", nil)
	row["available"] = size(poolAvailable + reserved - written)
	row["used"] = size(reserved)
	row["volsize"] = size(volumeSize)
	row["volblocksize"] = size(16 << 10)
	row["refreservation"] = size(reserved)
	row["usedbydataset"] = size(written)
	return row
}

func dataset(name, kind string, children []object) object {
	inPool, _, _ := strings.Cut(name, "/")
	return object{
		"id":        name,
		"name":      name,
		"pool":      inPool,
		"type":      kind,
		"encrypted": false,
		"locked":    false,
		"readonly":  object{"rawvalue": "off", "parsed": false},
		"children":  append([]object{}, children...),
	}
}

func size(bytes int64) object {
	return object{"rawvalue": strconv.FormatInt(bytes, 10), "parsed": bytes}
}
