package nassim

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
)

// method is one JSON-RPC method. Its handler runs with the host locked, so each reply is a snapshot.
type method struct {
	anonymous bool // callable before login
	role      Role // empty: any login
	handle    func(*session, params) (any, error)
}

func (n *NAS) method(name string) (method, bool) {
	switch name {
	case "auth.login_with_api_key":
		return method{anonymous: true, handle: (*session).loginWithAPIKey}, true
	case "auth.login_ex":
		return method{anonymous: true, handle: (*session).loginEx}, true
	case "core.ping":
		return method{anonymous: true, handle: plain(func() any { return "pong" })}, true
	case "core.subscribe":
		return method{handle: (*session).subscribe}, true
	case "core.unsubscribe":
		return method{handle: (*session).unsubscribe}, true
	}
	m, known := n.hostMethod(name)
	if n.recording != nil {
		m.handle, known = n.replay(name)
	}
	return m, known
}

func (n *NAS) hostMethod(name string) (method, bool) {
	switch name {
	case "auth.me":
		return method{handle: plain(func() any { return row{"pw_name": n.cfg.Username, "privilege": row{"roles": n.cfg.Roles}} })}, true
	case "api_key.my_keys":
		return method{role: ReadonlyAdmin, handle: plain(n.myKeys)}, true
	case "system.version":
		return method{handle: plain(func() any { return "TrueNAS-" + n.cfg.Release })}, true
	case "system.version_short":
		return method{handle: plain(func() any { return n.cfg.Release })}, true
	case "system.info":
		return method{role: ReadonlyAdmin, handle: plain(func() any { return n.systemInfo() })}, true
	case "vm.get_available_memory":
		return method{role: VMRead, handle: func(_ *session, p params) (any, error) {
			var overcommit bool
			err := p.decode(&overcommit)
			return n.availableForGuests(overcommit), err
		}}, true
	case "vm.get_memory_usage":
		return method{role: VMRead, handle: n.memoryUsage}, true
	case "vm.query":
		return method{role: VMRead, handle: queried(func(query) []row { return rowsOf(n.vms, n.vmRow) })}, true
	case "virt.instance.query":
		return method{role: VirtInstanceRead, handle: queried(func(query) []row { return rowsOf(n.instances, instanceRow) })}, n.cfg.Release != Release26
	case "pool.query":
		return method{role: PoolRead, handle: queried(func(query) []row { return rowsOf(n.pools, n.poolRow) })}, true
	case "pool.dataset.query":
		return method{role: DatasetRead, handle: queried(n.queryDatasets)}, true
	case "zfs.resource.query":
		return method{role: ZFSResourceRead, handle: n.queryResources}, n.cfg.Release != Release2504
	case "virt.instance.device_list":
		return method{role: VirtInstanceRead, handle: n.listInstanceDevices}, n.cfg.Release != Release26
	case "vm.device.nic_attach_choices":
		return method{role: VMDeviceRead, handle: plain(n.interfaceChoices)}, true
	}
	return method{}, false
}

func plain(result func() any) func(*session, params) (any, error) {
	return func(_ *session, p params) (any, error) { return result(), p.decode() }
}

func rowsOf[T any](items []T, convert func(T) row) []row {
	rows := make([]row, len(items))
	for i, item := range items {
		rows[i] = convert(item)
	}
	return rows
}

// recording maps methods to the results that a real host gave.
type recording map[string]any

func (n *NAS) loadRecording() error {
	if n.cfg.Recording == "" {
		return nil
	}
	text, err := os.ReadFile(n.cfg.Recording)
	if err != nil {
		return fmt.Errorf("read the recording: %w", err)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&n.recording); err != nil {
		return fmt.Errorf("%s is not a JSON object of methods and results: %w", n.cfg.Recording, err)
	}
	if len(n.recording) == 0 {
		return fmt.Errorf("%s records no method", n.cfg.Recording)
	}
	return nil
}

func (n *NAS) replay(name string) (func(*session, params) (any, error), bool) {
	result, recorded := n.recording[name]
	switch {
	case name == "pool.dataset.query":
		return queried(func(q query) []row { return n.walkDatasets(asRows(result), q) }), recorded
	case strings.HasSuffix(name, ".query"):
		return queried(func(query) []row { return asRows(result) }), recorded
	}
	return func(*session, params) (any, error) { return result, nil }, recorded
}

// asRows reads a list of objects, whether built here or decoded.
func asRows(list any) []row {
	rows, _ := list.([]row)
	decoded, _ := list.([]any)
	for _, item := range decoded {
		if r, ok := item.(row); ok {
			rows = append(rows, r)
		}
	}
	return rows
}
