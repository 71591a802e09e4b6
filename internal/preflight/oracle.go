package preflight

import (
	"context"
	"errors"
	"strings"

	"github.com/headroom-oracle/headroom/api/client"
	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/adapter"
)

// AskOracle says whether the oracle answers, and takes the token. If not, it adds why.
func (f *Findings) AskOracle(ctx context.Context, subject string, oracle *adapter.OracleLink) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := oracle.GetCapacity(ctx, &headroomv1.GetCapacityRequest{})
	switch {
	case err == nil:
		f.Add(OK, subject, "the oracle answers at %s", oracle.Address())
	case codeOf(err) == client.CodeUnauthenticated:
		f.Add(Problem, subject, "the oracle does not know the token: name the file of one that its `tokens` list (%v)", err)
	// Without a CA file, trust depends on the computer that runs the check.
	case strings.Contains(err.Error(), "x509:") && oracle.HasCAFile():
		f.Add(Problem, subject, "the oracle's certificate is not trusted: "+
			"put it or its authority in oracle.caFile, and use a name in oracle.address that it lists (%v)", err)
	case strings.Contains(err.Error(), "does not look like a TLS handshake"):
		f.Add(Problem, subject, "%s does not speak TLS: give the oracle a certificate, or remove oracle.caFile and oracle.tls", oracle.Address())
	default:
		f.Add(NotChecked, subject, "the token, and whether the classes can be built, since the oracle does not answer at %s: "+
			"see that it runs, that this is its gRPC address, and that oracle.caFile is set if it has TLS (%v)", oracle.Address(), err)
	}
	return err == nil
}

// checkRightToScale makes a dry run, which leaves no trace. Every release of the oracle checks the right before the class.
func (f *Findings) checkRightToScale(ctx context.Context, subject string, target Target) {
	_, err := target.Link.Reserve(ctx, &headroomv1.ReserveRequest{Class: "headroom-trial", Cluster: target.Name, Count: 1, DryRun: true})
	switch code := codeOf(err); {
	case code == client.CodeForbidden:
		f.Add(Problem, subject, "the token may not scale it: %v", err)
	case err == nil, code == client.CodeNotFound, code == client.CodeNoRoom, code == client.CodeStale, code == client.CodeStore:
		f.Add(OK, subject, "the token may scale it")
	default:
		f.Add(NotChecked, subject, "whether the token may scale it: try again (%v)", err)
	}
}

// codeOf is empty for an error that is no refusal.
func codeOf(err error) client.Code {
	if refusal, isRefusal := errors.AsType[*client.Refusal](err); isRefusal {
		return refusal.Code
	}
	return ""
}
