package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// mostNodesTried bounds the nodes on which a claim that names none is judged.
const mostNodesTried = 8

// checkNode refuses a node on which no memory can be claimed. The error is a *model.Refusal.
func (n OnHost) checkNode(name string) error {
	g := n.Book.Grid()
	switch {
	case g == nil && name == "":
		return nil
	case g == nil:
		return model.Refuse(model.CodeInvalid, "host %s is not counted node by node: leave the node out", n.Host())
	case g.Node(name) == nil:
		return model.Refuse(model.CodeNotFound, "host %s has no node %.80q: claim on one of %s", n.Host(), name, model.Listed(n.Book.NodeNames()))
	case g.Node(name).Problem != "":
		return model.Refuse(model.CodeNoRoom, "node %s %s: claim on another, or when it is back", name, g.Node(name).Problem)
	}
	return nil
}

// quoteOnSomeNode tries the nodes that have most memory free. If the claim fits on none, the refusal is that of the first.
func (n OnHost) quoteOnSomeNode(claim model.Claim, now time.Time) (model.ClaimStatus, error) {
	free, nodes := n.Book.Tally().FreeOnNodes(), n.Book.NodeNames()
	if usable := slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return n.checkNode(node) != nil }); len(usable) > 0 {
		nodes = usable
	}
	slices.SortStableFunc(nodes, func(a, b string) int { return cmp.Compare(free.Of(model.MemoryOn(b)), free.Of(model.MemoryOn(a))) })
	var refusal error
	for _, claim.Node = range nodes[:min(len(nodes), mostNodesTried)] {
		status, err := n.state.quoteChecked(claim, now)
		if err == nil {
			return status, nil
		}
		refusal = cmp.Or(refusal, err)
	}
	return model.ClaimStatus{}, refusal
}
