package pvesim

import (
	"maps"
	"strconv"
)

// providerRoutes are the further calls with which Omni's real Proxmox provider builds and removes a VM.
func (c *Cluster) providerRoutes() []route {
	const (
		vm      = "/nodes/{node}/qemu/{vmid}"
		storage = "/nodes/{node}/storage/{storage}"

		seeStorage  = "/storage/{storage} Datastore.Audit"
		fillStorage = "/storage/{storage} Datastore.AllocateTemplate"
	)
	return []route{
		{"GET /cluster/nextid", "", "", c.getNextID},
		{"GET /nodes/{node}/tasks/{upid}/status", "", "/nodes/{node} Sys.Audit", c.getTask},

		{"POST /nodes/{node}/qemu", "*", "/vms VM.Allocate", c.postVM},
		{"POST " + vm + "/config", "*", "/vms/{vmid} VM.Config.Disk", c.postConfig},
		{"GET " + vm + "/status/current", "", "/vms/{vmid} VM.Audit", c.getVMStatus},
		{"POST " + vm + "/status/start", "*", "/vms/{vmid} VM.PowerMgmt", c.vmTask("qmstart", "start", c.start)},
		{"POST " + vm + "/status/stop", "*", "/vms/{vmid} VM.PowerMgmt", c.vmTask("qmstop", "stop", c.stop)},
		{"DELETE " + vm, "*", "/vms/{vmid} VM.Allocate", c.vmTask("qmdestroy", "delete", c.destroy)},

		{"GET " + storage + "/status", "", seeStorage, c.getStorageStatus},
		{"GET " + storage + "/content", "content", seeStorage, c.getContent},
		{"GET " + storage + "/content/{volume...}", "", seeStorage, c.getISO},
		{"DELETE " + storage + "/content/{volume...}", "", fillStorage, c.deleteISO},
		{"POST " + storage + "/download-url", "*", fillStorage, c.downloadISO},
		{"POST " + storage + "/upload", "*", fillStorage, c.uploadISO},
	}
}

func (c *Cluster) getNextID(*request) (any, *Error) { return strconv.Itoa(c.freeID(firstID)), nil }

func (c *Cluster) postVM(r *request) (any, *Error) {
	_, err := c.createVM(r.node.Name, r.params())
	return c.runTask(r, "qmcreate", r.Form.Get("vmid"), err)
}

// postConfig changes only tags and plain options, such as CD drives. Use UpdateGuest for the rest.
func (c *Cluster) postConfig(r *request) (any, *Error) {
	g, err := c.guestOf(r, "qemu")
	if err != nil {
		return nil, err
	}
	edited := Guest{Tags: g.Tags, Options: map[string]any{}}
	maps.Copy(edited.Options, g.Options)
	for key, value := range r.params() {
		if err := edited.set(key, value); err != nil {
			return nil, err
		}
	}
	g.Tags, g.Options = edited.Tags, edited.Options
	return c.runTask(r, "qmconfig", r.PathValue("vmid"), nil)
}

func (c *Cluster) getVMStatus(r *request) (any, *Error) {
	g, err := c.guestOf(r, "qemu")
	if err != nil {
		return nil, err
	}
	entry := g.listRow(r.node)
	entry["qmpstatus"], entry["ha"] = entry["status"], row{"managed": bit(g.HA)}
	return entry, nil
}

func (c *Cluster) vmTask(kind, action string, do func(*guest) *Error) func(*request) (any, *Error) {
	return func(r *request) (any, *Error) {
		g, err := c.guestOf(r, "qemu")
		if err != nil {
			return nil, err
		}
		return c.runTask(r, kind, r.PathValue("vmid"), c.actOn(g, action, do))
	}
}
