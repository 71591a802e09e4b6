package proxmox

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
	"github.com/headroom-oracle/headroom/oracle/internal/source/remote"
)

// restAfterHang is how long a node is left alone after it has kept a read waiting.
const restAfterHang = 30 * time.Second

// nodeRow is a node as the cluster lists it. Its figures are those that the node last reported.
type nodeRow struct {
	Node, Status, HAState string
	MaxMem, MaxCPU        number
}

type nodeStatus struct {
	Memory     struct{ Total, Available number }
	CPUInfo    struct{ CPUs number }
	PVEVersion string
}

// node is all that is known of one. What a silent node said last stays.
type node struct {
	nodeRow
	status nodeStatus
	// statusSample is the free memory in status, with its time.
	statusSample model.LiveMemory
	history      history
	guests       []guestRow
	storages     []storageRow
	zpools       map[string]zpool

	mu sync.Mutex
	// silence says why the node is not asked any more in this read. It is empty while it answers.
	silence    string
	restsUntil time.Time
}

func (n *node) path(rest string) string { return "/nodes/" + url.PathEscape(n.Node) + rest }

func (n *node) answers() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.silence == ""
}

// problem is a NodeView's.
func (n *node) problem() string {
	switch {
	case n.silence != "":
		return n.silence
	case n.HAState == "maintenance":
		return "is in maintenance"
	case n.HAState == "fence":
		return "is being fenced"
	case n.Status != "online":
		return "sends the cluster no status, so the provider passes it over (check pvestatd there)"
	default:
		return ""
	}
}

func (s *session) findNodes(ctx context.Context) error {
	rows, err := get[[]nodeRow](ctx, s.client, "/cluster/resources?type=node")
	if err != nil {
		return err
	}
	nodes := make(map[string]*node, len(rows))
	for _, row := range rows {
		if !source.IsNodeName(row.Node) {
			return fmt.Errorf("the cluster lists a node named %.80q, which is no host name: check that the url is that of a Proxmox VE node", row.Node)
		}
		n := s.nodes[row.Node]
		if n == nil {
			n = &node{zpools: map[string]zpool{}}
		}
		if row.Status == "offline" {
			n.silence, n.restsUntil = "is offline", time.Time{}
		} else if !s.now().Before(n.restsUntil) {
			n.silence = ""
		}
		n.nodeRow, nodes[row.Node] = row, n
	}
	if len(nodes) == 0 {
		return errors.New("the cluster lists no nodes: check that the url is that of a Proxmox VE node, and that pve-cluster runs there")
	}
	s.nodes = nodes
	return nil
}

// ask makes calls for a node, unless that is silent. If they fail, the node is silent from then on.
// It returns only an error that is not the node's fault.
func (s *session) ask(ctx context.Context, n *node, calls func() error) error {
	if !n.answers() {
		return nil
	}
	err := calls()
	if err == nil || ctx.Err() != nil || errors.Is(err, errRefused) {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if status, ok := errors.AsType[remote.StatusError](err); ok {
		n.silence = fmt.Sprintf("does not answer (%.120q)", status.Status)
	} else if errors.Is(err, context.DeadlineExceeded) {
		n.silence, n.restsUntil = "does not answer in time", s.now().Add(restAfterHang)
	} else {
		n.silence = fmt.Sprintf("cannot be read (%s)", err)
	}
	return nil
}

func (s *session) askEachNode(ctx context.Context, calls func(context.Context, *node) error) error {
	return each(ctx, s.nodesByName(), func(ctx context.Context, n *node) error {
		return s.ask(ctx, n, func() error { return calls(ctx, n) })
	})
}

func (s *session) visitNodes(ctx context.Context) error {
	return s.askEachNode(ctx, func(ctx context.Context, n *node) error {
		n.guests = nil
		if err := s.readStatus(ctx, n); err != nil {
			return err
		}
		s.readHistory(ctx, n)
		return s.listGuests(ctx, n)
	})
}

func (s *session) readStatus(ctx context.Context, n *node) error {
	ctx, cancel := context.WithTimeout(ctx, s.greetingPatience)
	defer cancel()
	asked := s.now()
	status, err := get[nodeStatus](ctx, s.client, n.path("/status"))
	if err != nil {
		return err
	}
	if status.Memory.Total == 0 || status.CPUInfo.CPUs == 0 {
		return errors.New("its status gives no memory or no CPUs")
	}
	n.status = status
	n.statusSample = model.LiveMemory{Available: status.Memory.Available.bytes(), NotBefore: asked, Arrived: s.now()}
	return nil
}
