package vcentersim

import (
	"bytes"
	"context"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

type ref = types.ManagedObjectReference

// VCenter serves on a loopback port, with TLS.
type VCenter struct {
	*httptest.Server
	model *simulator.Model
	// provider reaches the simulator without the network, and may see everything.
	provider *vim25.Client

	// mu is held during each call, and each change to the inventory.
	mu         sync.Mutex
	random     *rand.Rand
	clock      time.Time
	lastID     int
	exchanges  []Exchange
	hidden     map[ref]bool
	unreadable map[ref]bool

	datacenters map[string]*datacenter
	clusters    []*cluster
	hosts       []*host
	datastores  []*datastore
	vms         []*vm
	// targets saves searching again for each machine of a class.
	targets map[string]target
}

// Exchange is one call, as it went over the wire.
type Exchange struct{ Request, Reply string }

// Start returns a vCenter whose datastore figures are up to date.
func Start(config Config) (*VCenter, error) {
	empty := simulator.VPX()
	empty.Datacenter, empty.Datastore = 0, 0
	if err := empty.Create(); err != nil {
		return nil, err
	}
	provider, err := vim25.NewClient(context.Background(), empty.Service)
	if err != nil {
		return nil, err
	}
	v := &VCenter{
		model: empty, provider: provider, random: rand.New(rand.NewPCG(config.Seed, 0)), clock: time.Now().Add(-24 * time.Hour),
		datacenters: map[string]*datacenter{}, targets: map[string]target{}, hidden: map[ref]bool{}, unreadable: map[ref]bool{},
	}
	for _, c := range config.Clusters {
		v.addCluster(c)
	}
	for _, d := range config.Datastores {
		v.addDatastore(d)
	}
	for _, m := range config.VMs {
		v.addOldVM(m)
	}
	v.clock = time.Now()
	v.MeasureDatastores()

	v.registry().Handler = v.enforceRights
	empty.Service.Listen = &url.URL{User: url.UserPassword(User, Password)}
	empty.Service.RegisterSDK(v.registry())
	v.Server = httptest.NewTLSServer(http.HandlerFunc(v.serve))
	return v, nil
}

// Close stops the server.
func (v *VCenter) Close() {
	v.Server.Close()
	v.model.Remove()
}

func (v *VCenter) registry() *simulator.Registry { return v.model.Map() }

// now is later each time, so that the order of events never depends on the real clock.
func (v *VCenter) now() *time.Time {
	v.clock = v.clock.Add(time.Second)
	return new(v.clock)
}

func (v *VCenter) serve(w http.ResponseWriter, r *http.Request) {
	request, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(request))
	reply := httptest.NewRecorder()
	v.mu.Lock()
	v.model.Service.ServeMux.ServeHTTP(reply, r)
	v.exchanges = append(v.exchanges, Exchange{Request: string(request), Reply: reply.Body.String()})
	v.mu.Unlock()
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w)
}

// Exchanges returns all calls so far.
func (v *VCenter) Exchanges() []Exchange {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clone(v.exchanges)
}

// Edit changes what vCenter says about the object of one type, such as *mo.HostSystem, that has a name.
// Placement and admission do not notice.
func Edit[Object mo.Entity](v *VCenter, name string, change func(Object)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, entity := range v.registry().All("") {
		if object, ok := entity.(Object); ok && entity.Entity().Name == name {
			change(object)
			return
		}
	}
	panic("vCenter has no such object: " + name)
}
