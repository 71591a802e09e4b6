package vsphere

import (
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// longestBuild is how long after its creation a VM may still be copied or enlarged.
const longestBuild = time.Hour

// claim is what one VM has on one datastore.
type claim struct {
	// full is the size of its disks and its swap file. written is what its files take so far.
	full, written   model.Bytes
	created, booted time.Time
}

// claims lists those on each datastore.
func (all *inventory) claims() map[ref][]claim {
	claims := map[ref][]claim{}
	for _, m := range all.vms {
		full := map[ref]model.Bytes{}
		for _, d := range m.disks {
			if !d.isRaw {
				full[d.datastore] += d.size
			}
		}
		for _, id := range m.datastores {
			if all.name(id) == m.home {
				full[id] += m.swap
			}
		}
		written := map[ref]model.Bytes{}
		for _, usage := range m.usage {
			written[usage.Datastore] = model.Bytes(max(usage.Committed, 0))
		}
		for id, size := range full {
			claims[id] = append(claims[id], claim{full: size, written: written[id], created: m.created, booted: m.booted})
		}
	}
	return claims
}

// mayBeMissingAt says that figures which were taken at some time may lack the VM, or a part of it.
// A VM that had started by then was whole.
func (c claim) mayBeMissingAt(measured time.Time) bool {
	if !c.booted.IsZero() {
		return !c.booted.Before(measured)
	}
	return c.created.After(measured.Add(-longestBuild))
}

// growth is how much of the free space is spoken for.
//
// vCenter measures a datastore only now and then, and the oracle does not make it do so.
// So a VM that is newer than the figures is charged in full, and what the others may still write is worked out from their disks too.
func (d datastore) growth(claims []claim, copies int64) model.Bytes {
	measured := d.measured
	if measured.IsZero() {
		measured = time.Now().Add(-longestBuild)
	}
	var missing, unwritten model.Bytes
	for _, c := range claims {
		if full := c.full.Times(copies); c.mayBeMissingAt(measured) {
			missing += full
		} else {
			unwritten += max(full-c.written, 0)
		}
	}
	return missing + max(unwritten, d.uncommitted)
}
