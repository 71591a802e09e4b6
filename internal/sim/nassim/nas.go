// Package nassim simulates a TrueNAS host at the wire: JSON-RPC 2.0 over WebSocket and TLS on loopback.
//
// The wire is read-only. Tests and the simulated provider change the host through the methods of
// [NAS], which refuse what TrueNAS and ZFS would refuse. The package shares no arithmetic with the
// ledger, so that it can judge it.
package nassim

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/headroom-oracle/headroom/internal/testcert"
)

// NAS is a running simulated host. Its methods are safe for concurrent use.
type NAS struct {
	cfg       Config
	ca        *testcert.CA
	address   string
	server    *http.Server
	recording recording
	stop      context.CancelFunc
	workers   sync.WaitGroup

	mu       sync.Mutex
	cert     testcert.Cert
	apiKeys  []*apiKey
	bootedAt time.Time
	vms      []*VM
	lastVMID int
	// domains holds the IDs of the VMs that have ever started. On 26, libvirt knows no others.
	domains   map[int]bool
	instances []*Instance
	pools     []*pool
	datasets  map[string]*dataset
	memory    memoryState
	faults    faultState
	refusals  []Refusal
	traffic   Traffic
	sessions  map[*session]struct{}
	anonymous map[string]*rateWindow
}

// Start boots a host and serves it on a free loopback port until Close.
func Start(cfg Config) (*NAS, error) {
	cfg = cfg.withDefaults()
	if err := cfg.validate(); err != nil {
		return nil, fmt.Errorf("simulated TrueNAS: %w", err)
	}
	n := &NAS{
		cfg:       cfg,
		bootedAt:  time.Now(),
		domains:   map[int]bool{},
		datasets:  map[string]*dataset{},
		memory:    memoryState{arc: cfg.ARCMax, arcMax: cfg.ARCMax, lowestARC: cfg.ARCMax},
		faults:    faultState{byMethod: map[string]*activeFault{}},
		traffic:   Traffic{Calls: map[string]int{}},
		sessions:  map[*session]struct{}{},
		anonymous: map[string]*rateWindow{},
	}
	n.AddAPIKey(time.Time{})
	for _, step := range []func() error{n.populateStorage, n.populateGuests, n.loadRecording, n.listen} {
		if err := step(); err != nil {
			return nil, fmt.Errorf("simulated TrueNAS: %w", err)
		}
	}
	return n, nil
}

func (n *NAS) listen() (err error) {
	if n.ca, err = testcert.NewCA(); err != nil {
		return err
	}
	if n.cert, err = n.ca.Server(); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	n.address, n.stop = listener.Addr().String(), stop
	n.server = &http.Server{
		Handler:           n.routes(),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}
	secure := tls.NewListener(gatedListener{listener, n}, &tls.Config{GetCertificate: n.certificate})
	n.workers.Go(func() { _ = n.server.Serve(secure) })
	return nil
}

// gatedListener hangs up on callers while the host is away, and so keeps its port for when it is back.
type gatedListener struct {
	net.Listener
	nas *NAS
}

func (l gatedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || l.nas.reachable() {
			return conn, err
		}
		_ = conn.Close()
	}
}

// Close drops every connection and stops serving. It may be called twice.
func (n *NAS) Close() {
	n.SetUnreachable(true)
	n.stop()
	_ = n.server.Close()
	n.workers.Wait()
}

// URL is the JSON-RPC endpoint, wss://127.0.0.1:port/api/current.
func (n *NAS) URL() string { return "wss://" + n.address + "/api/current" }

// CAPEM is the authority that signed the host's certificate.
func (n *NAS) CAPEM() []byte { return n.ca.PEM() }

// Fingerprint is the SHA-256 of the host's certificate in lower-case hex.
func (n *NAS) Fingerprint() (fingerprint string) {
	n.locked(func() { fingerprint = n.cert.Fingerprint() })
	return fingerprint
}

func (n *NAS) certificate(*tls.ClientHelloInfo) (cert *tls.Certificate, _ error) {
	n.locked(func() { cert = new(n.cert.TLS) })
	return cert, nil
}

// UseDefaultCertificate serves new connections a certificate like the one that TrueNAS makes for itself, made
// age ago. It has a key of its own, so a second call is the renewal. A host starts with one from its owner's authority.
func (n *NAS) UseDefaultCertificate(age time.Duration) error {
	const lifetime = 397 * 24 * time.Hour
	made := time.Now().Add(-age)
	cert, err := testcert.SelfSigned("iXsystems", made, made.Add(lifetime))
	if err == nil {
		n.locked(func() { n.cert = cert })
	}
	return err
}

// Config is the configuration that the host started with, defaults filled in.
func (n *NAS) Config() Config { return n.cfg }

// change applies one change to a host that is up, and records it if it is refused.
func (n *NAS) change(method, subject string, apply func() *Error) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.faults.down {
		return ErrDown
	}
	if err := apply(); err != nil {
		n.refusals = append(n.refusals, Refusal{Method: method, Subject: subject, Err: err})
		return err
	}
	n.observeMemory()
	return nil
}

func (n *NAS) locked(do func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	do()
}
