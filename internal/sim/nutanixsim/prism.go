package nutanixsim

import (
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	"github.com/headroom-oracle/headroom/internal/testcert"
)

// Prism is a running Prism Central on loopback.
type Prism struct {
	server      *httptest.Server
	certificate testcert.Cert

	mu       sync.Mutex
	hasV43   bool
	clusters []*cluster
	// made counts the VMs so far, so that no ID is used twice.
	made int
	faults
}

type cluster struct {
	// Cluster has no VMs of its own, since guests takes their place.
	Cluster
	id     string
	guests []*guest
	// deleted counts the VMs that vmCount still includes.
	deleted int
}

type guest struct {
	VM
	id      string
	isOmnis bool
}

// Start serves until Close. It places the configured VMs as they are given, without admission.
func Start(config Config) (*Prism, error) {
	authority, err := testcert.NewCA()
	if err != nil {
		return nil, err
	}
	certificate, err := authority.Server()
	if err != nil {
		return nil, err
	}
	p := &Prism{certificate: certificate, hasV43: config.HasV43}
	for i, given := range config.Clusters {
		c := &cluster{Cluster: given, id: idOf("cluster", i)}
		for _, vm := range given.VMs {
			p.add(c, vm)
		}
		c.VMs, p.clusters = nil, append(p.clusters, c)
	}
	p.server = httptest.NewUnstartedServer(p.handler())
	p.server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate.TLS}}
	p.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	p.server.StartTLS()
	return p, nil
}

// Close also ends the calls that are under way.
func (p *Prism) Close() {
	p.server.CloseClientConnections()
	p.server.Close()
}

// URL is the address of the API and of the web interface.
func (p *Prism) URL() string { return p.server.URL }

// Fingerprint is that of its certificate, whose authority nobody knows.
func (p *Prism) Fingerprint() string { return p.certificate.Fingerprint() }

// Client trusts the certificate.
func (p *Prism) Client() *http.Client { return p.server.Client() }

// ClusterID is the UUID of a cluster, by its place in the configuration.
func (p *Prism) ClusterID(index int) string { return p.clusters[index].id }

// ContainerID is the UUID of a container.
func (p *Prism) ContainerID(cluster int, name string) string {
	return p.clusters[cluster].containerID(name)
}

// AddVM puts a VM into a cluster as it is given, without admission.
func (p *Prism) AddVM(cluster int, vm VM) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.add(p.clusters[cluster], vm)
}

func (p *Prism) add(c *cluster, vm VM) *guest {
	p.made++
	made := &guest{VM: vm, id: idOf("vm", p.made)}
	c.guests = append(c.guests, made)
	return made
}

// DeleteVM removes the VMs of that name. Their cluster's vmCount includes them until Recount.
func (p *Prism) DeleteVM(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.clusters {
		before := len(c.guests)
		c.guests = slices.DeleteFunc(c.guests, func(g *guest) bool { return g.Name == name })
		c.deleted += before - len(c.guests)
	}
}

// Recount brings each cluster's vmCount up to date.
func (p *Prism) Recount() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.clusters {
		c.deleted = 0
	}
}

func (c *cluster) hostID(name string) string      { return idOf(c.id, "host", name) }
func (c *cluster) containerID(name string) string { return idOf(c.id, "container", name) }

// idOf makes a UUID that is the same in each run.
func idOf(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendln(nil, parts...))
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}
