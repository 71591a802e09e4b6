package truenas

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
)

// maxFigure (1 EiB) is the largest size that is believed.
const maxFigure = 1 << 60

// rows is a listing. Each row is decoded alone, so that a bad one spoils no other.
type rows []json.RawMessage

// replies holds the answers to the calls of one read.
type replies struct {
	vms, instances, zvols rows
	pools, datasets       rows
	system                systemInfo
	startable             *ledger.Bytes
}

type systemInfo struct {
	Version string       `json:"version"`
	Memory  ledger.Bytes `json:"physmem"`
	Cores   int64        `json:"cores"`
}

// hostReader makes the reads of one connection. Its zero value is ready for use.
type hostReader struct{}

// read reads the host once. If followed is not nil, it names the datasets that classes build in.
func (*hostReader) read(c *conn, _ func() []string) (ledger.HostView, error) { return readHost(c) }

// readHost makes seven calls, at most four at a time.
func readHost(c *conn) (ledger.HostView, error) {
	began := time.Now()
	var r replies
	// What uses room is listed before what is left is measured. Anything made
	// in between is then charged twice, instead of not at all.
	if err := r.listGuests(c); err != nil {
		return ledger.HostView{}, err
	}
	if err := r.measureRoom(c); err != nil {
		return ledger.HostView{}, err
	}
	return r.view(began)
}

func (r *replies) listGuests(c *conn) error {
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
		r.zvols, err = ask[rows](c, "pool.dataset.query", [][3]string{{"type", "=", "VOLUME"}}, zvolOptions())
		return err
	})
	return calls.Wait()
}

func (r *replies) measureRoom(c *conn) error {
	var calls errgroup.Group
	calls.Go(func() (err error) {
		r.system, err = ask[systemInfo](c, "system.info")
		return err
	})
	calls.Go(func() error {
		startable, err := ask[ledger.Bytes](c, "vm.get_available_memory")
		if isMethodNotFound(err) {
			return nil
		}
		r.startable = new(min(max(startable, 0), maxFigure))
		return err
	})
	calls.Go(func() (err error) {
		r.pools, err = ask[rows](c, "pool.query")
		return err
	})
	calls.Go(func() (err error) {
		r.datasets, err = ask[rows](c, "pool.dataset.query", [][3]string{}, filesystemOptions())
		return err
	})
	return calls.Wait()
}

func (r *replies) view(began time.Time) (ledger.HostView, error) {
	if r.system.Memory <= 0 || r.system.Memory > maxFigure || r.system.Cores <= 0 {
		return ledger.HostView{}, errors.New("system.info gives no usable physmem and cores: check that Headroom supports this TrueNAS release")
	}
	b := builder{ledger.HostView{
		Began: began, Version: r.system.Version, Memory: r.system.Memory, Cores: r.system.Cores, Startable: r.startable,
	}}
	b.addVMs(r.vms)
	b.addInstances(r.instances)
	b.addZvols(r.zvols)
	b.addPools(r.pools)
	b.addFilesystems(r.datasets)
	return b.HostView, nil
}

// builder fills a view from listings.
type builder struct{ ledger.HostView }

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
