// Package snapshot is the file that holds what an oracle sees.
package snapshot

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/headroom-oracle/headroom/oracle/internal/hypervisors"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

const format = 1

// Format 1 has no Platform for these two. It tells them apart by Declared.
const (
	truenas  = "truenas"
	declared = "declared"
)

// Of returns the file for a snapshot. It leaves out what identifies a request. The ledger holds no other secret.
func Of(s model.Snapshot) File {
	f := fileOf(s)
	f.Format = format
	for i := range f.Config.Hosts {
		host := &f.Config.Hosts[i]
		host.Declared = host.Platform == declared
		if host.Declared || host.Platform == truenas {
			host.Platform = ""
		}
		pools := f.Hosts[host.Name].Pools
		for p := range pools {
			pools[p].Plain = host.Declared
		}
	}
	return f
}

// Snapshot returns what the file holds.
func (f File) Snapshot() model.Snapshot {
	s := snapshotFrom(f)
	for i, host := range f.Config.Hosts {
		switch {
		case host.Declared:
			s.Config.Hosts[i].Platform = declared
		case host.Platform == "":
			s.Config.Hosts[i].Platform = truenas
		}
	}
	return s
}

// Decode reads a file of any release up to this one.
func Decode(text []byte) (File, error) {
	var f File
	err := json.Unmarshal(text, &f)
	switch {
	case f.Format > format:
		return f, fmt.Errorf("a newer Headroom wrote this snapshot (format %d): upgrade Headroom", f.Format)
	case err != nil:
		return f, fmt.Errorf("this is no whole snapshot (%.200s): make one with `headroom snapshot`", err.Error())
	case f.Format < 1 || len(f.Config.Hosts) == 0:
		return f, errors.New("this JSON is no snapshot: make one with `headroom snapshot`")
	}
	for _, host := range f.Config.Hosts {
		if hypervisors.Platform(host.Platform) == nil {
			return f, fmt.Errorf("host %.80q runs %.80q, which this Headroom does not know: upgrade Headroom", host.Name, host.Platform)
		}
	}
	return f, nil
}
