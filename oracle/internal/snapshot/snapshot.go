// Package snapshot is the file that holds what an oracle sees.
package snapshot

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
)

const format = 1

// File is the JSON document.
type File struct {
	Format int `json:"headroomSnapshot"`
	ledger.Snapshot
}

// Of leaves out what identifies a request. The ledger holds no other secret.
func Of(s ledger.Snapshot) File {
	s.Reservations = slices.Clone(s.Reservations)
	for i := range s.Reservations {
		s.Reservations[i].Origin = ledger.Origin{}
	}
	return File{format, s}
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
	return f, nil
}
