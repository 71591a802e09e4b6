package truenas

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// maxFigure (1 EiB) is the largest size that is believed.
const maxFigure = 1 << 60

// rows is a listing. Each row is decoded alone, so that a bad one spoils no other.
type rows []json.RawMessage

// replies holds the answers to the first calls of a read.
type replies struct {
	vms, instances, pools rows
	system                systemInfo
}

type systemInfo struct {
	Version string      `json:"version"`
	Memory  model.Bytes `json:"physmem"`
	Cores   int64       `json:"cores"`
}

// hostReader makes the reads of one connection, one after another. Its zero value is ready for use.
type hostReader struct {
	datasets datasetReader
	incus    incusDisks
}

// read makes at most four calls at a time. If followed is not nil, it names the datasets that classes build in.
func (h *hostReader) read(c *conn, followed func() []string) (model.HostView, error) {
	began := time.Now()
	datasets := &datasetRead{datasetReader: &h.datasets, conn: c}
	if followed != nil {
		datasets.parents = followed()
	}
	// What uses room is listed before what is left is measured. Anything made
	// in between is then charged twice, instead of not at all.
	b, err := h.listUse(c, datasets, began)
	if err == nil {
		err = measureRoom(c, datasets, b)
	}
	if err != nil {
		h.datasets.forget()
		return model.HostView{}, err
	}
	b.addDatasets(h.datasets.known)
	if h.datasets.lacksResourceQuery {
		b.warnOfHiddenDisks()
	}
	return b.HostView, nil
}

// listUse lists the guests, and then their disks.
func (h *hostReader) listUse(c *conn, datasets *datasetRead, began time.Time) (*builder, error) {
	var r replies
	if err := r.gather(c); err != nil {
		return nil, err
	}
	b, err := r.builder(began)
	if err != nil {
		return nil, err
	}
	if err := h.incus.attach(c, b); err != nil {
		return nil, err
	}
	var pools, zvols []string
	for _, pool := range b.Pools {
		if pool.Problem == "" {
			pools = append(pools, pool.Name)
		}
	}
	for _, vm := range b.VMs {
		zvols = append(zvols, vm.Zvols...)
	}
	return b, datasets.list(pools, zvols)
}

func (r *replies) gather(c *conn) error {
	var calls errgroup.Group
	calls.Go(func() (err error) {
		r.vms, err = ask[rows](c, "vm.query")
		return err
	})
	calls.Go(func() (err error) {
		if r.instances, err = ask[rows](c, "virt.instance.query"); isMethodNotFound(err) {
			return nil // 26 has no Incus
		}
		return err
	})
	calls.Go(func() (err error) {
		r.system, err = ask[systemInfo](c, "system.info")
		return err
	})
	calls.Go(func() (err error) {
		r.pools, err = ask[rows](c, "pool.query")
		return err
	})
	return calls.Wait()
}

// builder starts a view with all but the datasets and what is left.
func (r *replies) builder(began time.Time) (*builder, error) {
	if r.system.Memory <= 0 || r.system.Memory > maxFigure || r.system.Cores <= 0 {
		return nil, errors.New("system.info gives no usable physmem and cores: check that Headroom supports this TrueNAS release")
	}
	b := &builder{model.HostView{Began: began, Version: r.system.Version, Memory: r.system.Memory, Cores: r.system.Cores}}
	b.addVMs(r.vms)
	b.addInstances(r.instances)
	b.addPools(r.pools)
	return b, nil
}

func measureRoom(c *conn, datasets *datasetRead, b *builder) error {
	var calls errgroup.Group
	calls.Go(datasets.measure)
	calls.Go(func() error {
		startable, err := ask[model.Bytes](c, "vm.get_available_memory")
		if isMethodNotFound(err) {
			return nil
		}
		b.Startable = new(min(max(startable, 0), maxFigure))
		return err
	})
	calls.Go(func() error { return b.addInterfaces(c) })
	return calls.Wait()
}

// addInterfaces lists what a VM's NIC can be attached to. No count depends on that, so a refusal does not fail the read.
func (b *builder) addInterfaces(c *conn) error {
	choices, err := ask[map[string]json.RawMessage](c, "vm.device.nic_attach_choices")
	switch {
	case err == nil:
		b.Interfaces = slices.Sorted(maps.Keys(choices))
	case c.life.Err() != nil || isLoggedOut(err):
		return err
	case !isMethodNotFound(err):
		b.warn("the network interfaces of classes are not checked: %v", err)
	}
	return nil
}

// builder fills a view from listings.
type builder struct{ model.HostView }

// maxWarnings keeps a host with thousands of bad rows from flooding each reply.
const maxWarnings = 20

func (b *builder) warn(format string, args ...any) {
	switch {
	case len(b.Warnings) < maxWarnings:
		b.Warnings = append(b.Warnings, fmt.Sprintf(format, args...))
	case len(b.Warnings) == maxWarnings:
		b.Warnings = append(b.Warnings, "further warnings are left out")
	}
}

// decodeRow fills every field that has the expected type, and reports whether all did.
func decodeRow[T any](text json.RawMessage) (row T, intact bool) {
	err := json.Unmarshal(text, &row)
	return row, err == nil
}
