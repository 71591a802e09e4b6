package omniconn

import (
	"context"
	"fmt"

	"github.com/cosi-project/runtime/api/v1alpha1"
	"github.com/cosi-project/runtime/pkg/state"
	stateclient "github.com/cosi-project/runtime/pkg/state/protobuf/client"
	"github.com/siderolabs/omni/client/pkg/client"
	"github.com/siderolabs/omni/client/pkg/client/management"
	"github.com/siderolabs/omni/client/pkg/omni/resources/infra"
	"google.golang.org/grpc"
)

// Role is the Omni role that a caller's work needs. Messages name it.
type Role string

// The roles that reading and scaling need.
const (
	Reader   Role = "Reader"
	Operator Role = "Operator"
)

// Conn is a connection to Omni, safe for concurrent use.
type Conn struct {
	close   func() error
	state   state.State
	address string
	config  Config
	needs   Role

	management *management.Client
	insecure   bool
}

// Dial prepares a connection, which the first call then makes.
func Dial(cfg Config, needs Role) (*Conn, error) {
	address, err := cfg.address()
	if err != nil {
		return nil, err
	}
	if _, err := cfg.account(); err != nil {
		return nil, err
	}
	sign := &signer{config: cfg}
	omni, err := client.New(address,
		client.WithGrpcOpts(grpc.WithUnaryInterceptor(sign.call), grpc.WithStreamInterceptor(sign.stream)),
		client.WithInsecureSkipTLSVerify(cfg.InsecureSkipVerify))
	if err != nil {
		return nil, fmt.Errorf("cannot set up a client for Omni at %s: %w", address, err)
	}
	// The client's own state resumes a broken watch silently, for many minutes.
	core := stateclient.NewAdapter(v1alpha1.NewStateClient(omni.Omni()), stateclient.WithDisableWatchRetry())
	return &Conn{
		close: omni.Close, state: state.WrapCore(core), address: address, config: cfg, needs: needs,
		management: omni.Management(), insecure: cfg.InsecureSkipVerify,
	}, nil
}

// Over returns a Conn that uses the given state, such as one in memory, in place of an Omni.
func Over(resources state.State) *Conn {
	return &Conn{close: func() error { return nil }, state: resources}
}

// State is Omni's resources. A watch on it reports a break and does not resume.
// Omni answers Get and List for most kinds from a cache that can lag.
func (c *Conn) State() state.State { return c.state }

// Ping checks that Omni answers and accepts the key. Its error is explained.
func (c *Conn) Ping(ctx context.Context) error {
	// Requests are not cached, so this reaches Omni's store.
	_, err := c.state.Get(ctx, infra.NewMachineRequest("headroom-ping").Metadata())
	if state.IsNotFoundError(err) {
		return nil
	}
	return c.Explain(err)
}

// Close ends the connection and every call on it.
func (c *Conn) Close() error { return c.close() }
