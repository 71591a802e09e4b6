// Package pvesim simulates a Proxmox VE 9 cluster at the wire, and judges whether it is overbooked.
// It follows upstream, also where upstream is unkind, and shares no arithmetic with the ledger.
package pvesim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"
)

// Cluster is a running simulated cluster. Its methods are safe for concurrent use.
type Cluster struct {
	cfg    Config
	url    string
	caPEM  []byte
	server *http.Server

	mu       sync.Mutex
	nodes    []*node
	storages []*Storage
	mappings []Mapping
	guests   map[int]*guest
	pools    map[string]bool
	isos     map[iso]int64 // their sizes
	tasks    map[string]task
	quorum   *bool // nil while the votes decide
	access   access
	reports  reports
	traffic  traffic
	refusals []Refusal
}

// Start serves a cluster on a free loopback port until Close.
func Start(cfg Config) (*Cluster, error) {
	c, err := New(cfg)
	if err != nil {
		return nil, err
	}
	if err := c.listen(); err != nil {
		return nil, fmt.Errorf("simulated Proxmox: %w", err)
	}
	return c, nil
}

// New makes a cluster that is not served, for tests that only need its rules and its judge.
func New(cfg Config) (*Cluster, error) {
	cfg = withDefaults(cfg)
	c := &Cluster{cfg: cfg, guests: map[int]*guest{}, pools: map[string]bool{}, isos: map[iso]int64{}, tasks: map[string]task{}}
	c.access = newAccess(cfg.Rights)
	c.traffic = traffic{faults: map[string]*activeFault{}, calls: map[string]int{}}
	c.reports = reports{lag: cfg.Lag, byNode: map[string]*report{}}
	if err := c.populate(); err != nil {
		return nil, fmt.Errorf("simulated Proxmox: %w", err)
	}
	c.report()
	return c, nil
}

func withDefaults(cfg Config) Config {
	if len(cfg.Nodes) == 0 {
		cfg.Nodes = []Node{{Name: "pve1"}}
	}
	if cfg.Storages == nil {
		cfg.Storages = []Storage{
			{Name: "local", Type: Dir, Size: 100 * GiB, Content: []string{"iso", "vztmpl", "backup"}},
			{Name: "local-lvm"},
		}
	}
	if cfg.Rights == nil {
		cfg.Rights = []Grant{Auditor("/")}
	}
	cfg.Name = cmp.Or(cfg.Name, "lab")
	cfg.Entry = cmp.Or(cfg.Entry, cfg.Nodes[0].Name)
	cfg.Lag = cmp.Or(cfg.Lag, 50*time.Millisecond)
	cfg.ProxyTimeout = cmp.Or(cfg.ProxyTimeout, 30*time.Second)
	return cfg
}

func (c *Cluster) populate() error {
	for _, spec := range c.cfg.Nodes {
		if spec.Name == "" || c.node(spec.Name) != nil {
			return fmt.Errorf("each node needs a name of its own, and %q is not one", spec.Name)
		}
		c.nodes = append(c.nodes, newNode(spec))
	}
	if c.node(c.cfg.Entry) == nil {
		return fmt.Errorf("the entry %q is not a node", c.cfg.Entry)
	}
	if c.cfg.Standalone && len(c.nodes) > 1 {
		return errors.New("a standalone host has one node")
	}
	for _, spec := range c.cfg.Storages {
		if spec.Name == "" || c.storage(spec.Name) != nil {
			return fmt.Errorf("each storage needs a name of its own, and %q is not one", spec.Name)
		}
		c.storages = append(c.storages, newStorage(spec))
	}
	c.mappings = slices.Clone(c.cfg.Mappings)
	return c.seedGuests()
}

// URL is the address of the entry node, without /api2/json.
func (c *Cluster) URL() string { return c.url }

// CAPEM is the cluster's certificate authority, as a CA file holds it.
func (c *Cluster) CAPEM() []byte { return c.caPEM }

func (c *Cluster) locked(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}

// change alters the cluster, after the reports that were due have seen it as it was.
func (c *Cluster) change(do func() *Error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reportIfDue()
	if err := do(); err != nil {
		return err
	}
	return nil
}

func (c *Cluster) guestsByID() []*guest {
	return slices.SortedFunc(maps.Values(c.guests), func(a, b *guest) int { return cmp.Compare(a.ID, b.ID) })
}

func (c *Cluster) guestsOn(node string) []*guest {
	var guests []*guest
	for _, g := range c.guests {
		if g.Node == node {
			guests = append(guests, g)
		}
	}
	return guests
}
