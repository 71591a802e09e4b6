package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// columns is the order in which encode gives values and decode takes them.
const columns = `id, kind, state, class, cluster, host, shape, count, names, unseen, note,
	owner, idempotency_key, fingerprint, created_at, expires_at, ended_at, charged`

// storedShape is the JSON in the shape column. Later releases must read it.
type storedShape struct {
	CPUs      int64        `json:"cpus"`
	Memory    int64        `json:"memory_bytes"`
	MinMemory int64        `json:"min_memory_bytes,omitempty"`
	Disks     []storedDisk `json:"disks,omitempty"`
	Siting    storedSiting `json:"siting,omitzero"`
	// Nodes and MustPin say where the machines of this shape were granted.
	Nodes   []string `json:"nodes,omitempty"`
	MustPin bool     `json:"must_pin,omitempty"`
}

type storedSiting struct {
	Node      string   `json:"node,omitempty"`
	Group     string   `json:"group,omitempty"`
	Template  string   `json:"template,omitempty"`
	Devices   []string `json:"devices,omitempty"`
	HugePages bool     `json:"huge_pages,omitempty"`
}

type storedDisk struct {
	Pool     string `json:"pool,omitempty"`
	Prefix   string `json:"prefix,omitempty"`
	Selector string `json:"selector,omitempty"`
	Size     int64  `json:"size_bytes"`
}

func encode(r model.Reservation) ([]any, error) {
	stored := storedShape{
		CPUs: r.Shape.CPUs, Memory: int64(r.Shape.Memory), MinMemory: int64(r.Shape.MinMemory),
		Siting: storedSiting(r.Shape.Siting), Nodes: r.Nodes, MustPin: r.MustPin,
	}
	for _, disk := range r.Shape.Disks {
		stored.Disks = append(stored.Disks, storedDisk{Pool: disk.Pool, Prefix: disk.Prefix, Selector: disk.Selector, Size: int64(disk.Size)})
	}
	shape, shapeErr := json.Marshal(stored)
	names, namesErr := json.Marshal(append([]string{}, r.Names...))
	unseen, unseenErr := json.Marshal(append([]string{}, r.Unseen...))
	if err := errors.Join(checkWords(r), shapeErr, namesErr, unseenErr); err != nil {
		return nil, fmt.Errorf("reservation %q: %w", r.ID, err)
	}
	return []any{
		r.ID, string(r.Kind), string(r.State), r.Class, r.Cluster, r.Host, string(shape), r.Count, string(names), string(unseen), r.Note,
		r.Owner, r.Key, r.Fingerprint, encodeTime(r.CreatedAt), encodeTime(r.ExpiresAt), encodeTime(r.EndedAt), r.Charged(),
	}, nil
}

func decode(rows *sql.Rows) (model.Reservation, error) {
	var (
		r                       model.Reservation
		stored                  storedShape
		shape, names, unseen    []byte
		created, expires, ended sql.NullInt64
		charged                 int
	)
	err := rows.Scan(&r.ID, &r.Kind, &r.State, &r.Class, &r.Cluster, &r.Host, &shape, &r.Count, &names, &unseen, &r.Note,
		&r.Owner, &r.Key, &r.Fingerprint, &created, &expires, &ended, &charged)
	if err != nil {
		return model.Reservation{}, err
	}
	err = errors.Join(checkWords(r), json.Unmarshal(shape, &stored), decodeNames(names, &r.Names), decodeNames(unseen, &r.Unseen))
	if err == nil && charged != r.Charged() {
		err = fmt.Errorf("it charges %d machines but was stored with %d", r.Charged(), charged)
	}
	if err != nil {
		return model.Reservation{}, fmt.Errorf("%w: reservation %q: %w", errDamaged, r.ID, err)
	}
	r.Shape = model.Shape{CPUs: stored.CPUs, Memory: model.Bytes(stored.Memory), MinMemory: model.Bytes(stored.MinMemory)}
	r.Shape.Siting, r.Nodes, r.MustPin = model.Siting(stored.Siting), stored.Nodes, stored.MustPin
	for _, disk := range stored.Disks {
		r.Shape.Disks = append(r.Shape.Disks, model.Disk{Pool: disk.Pool, Prefix: disk.Prefix, Selector: disk.Selector, Size: model.Bytes(disk.Size)})
	}
	r.CreatedAt, r.ExpiresAt, r.EndedAt = decodeTime(created), decodeTime(expires), decodeTime(ended)
	return r, nil
}

// checkWords holds kind and state to the words of the stored format.
func checkWords(r model.Reservation) error {
	if !slices.Contains([]model.Kind{"hold", "machines"}, r.Kind) {
		return fmt.Errorf("unknown kind %q", r.Kind)
	}
	if !slices.Contains([]model.State{"held", "fulfilled", "released", "expired"}, r.State) {
		return fmt.Errorf("unknown state %q", r.State)
	}
	return nil
}

// decodeNames gives nil for an empty list.
func decodeNames(text []byte, names *[]string) error {
	if string(text) == "[]" {
		return nil
	}
	return json.Unmarshal(text, names)
}

func encodeTime(t time.Time) sql.NullInt64 {
	return sql.NullInt64{Int64: t.UnixNano(), Valid: !t.IsZero()}
}

func decodeTime(nanos sql.NullInt64) time.Time {
	if !nanos.Valid {
		return time.Time{}
	}
	return time.Unix(0, nanos.Int64).UTC()
}
