package adapter

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/internal/fleet"
	"github.com/headroom-oracle/headroom/internal/rounds"
	"github.com/headroom-oracle/headroom/internal/sleep"
)

const (
	// presenceInterval is the longest time between two reports. The oracle misses an adapter after five minutes.
	presenceInterval = 15 * time.Second
	// presenceCheck is the time between two looks for news.
	presenceCheck = time.Second
)

// Presence tells the oracle that a cluster's adapter is running, and when its credentials expire.
// An observer must not run one: it would hide the silence of the adapter that acts.
type Presence struct {
	Oracle  headroomv1.OracleClient
	Cluster string
	// Kind is the adapter's Options.Owner.
	Kind string
	// ByAnnotation says that the adapter serves the cluster because of its annotation.
	ByAnnotation bool
	// Standing says why the adapter cannot scale the cluster, if it cannot. Nothing is reported while it is not in charge.
	Standing func() (trouble string, inCharge bool)
	// Credentials are only described. The caller runs them.
	Credentials credential.Ring
}

// Standing is that of a Presence. A cluster that someone has locked is no trouble.
func (c *Cluster) Standing() (trouble string, inCharge bool) {
	if err := c.Blocked(); err != nil && !errors.Is(err, fleet.ErrLocked) {
		return err.Error(), true
	}
	return "", true
}

// Run reports at each change, and at each interval, until ctx ends.
func (p Presence) Run(ctx context.Context, log *slog.Logger) {
	warning := rounds.Warning{Log: log, Message: "the oracle refuses this adapter's reports, and will take it for silent"}
	var (
		sent   *headroomv1.AdapterReport
		sentAt time.Time
	)
	for sleep.For(ctx, presenceCheck) {
		trouble, inCharge := p.Standing()
		report := p.report(trouble)
		if !inCharge || proto.Equal(report, sent) && time.Since(sentAt) < presenceInterval {
			continue
		}
		err := p.send(ctx, report)
		switch status.Code(err) {
		case codes.Unavailable, codes.DeadlineExceeded, codes.Unauthenticated:
			continue // The feed has logged it.
		case codes.Unimplemented: // The oracle is of the first release.
		default:
			warning.Report(ctx, err)
		}
		sent, sentAt = report, time.Now()
	}
}

func (p Presence) send(ctx context.Context, report *headroomv1.AdapterReport) error {
	ctx, cancel := context.WithTimeout(ctx, presenceInterval)
	defer cancel()
	_, err := p.Oracle.ReportAdapter(ctx, &headroomv1.ReportAdapterRequest{Cluster: p.Cluster, Report: report})
	return err
}

func (p Presence) report(trouble string) *headroomv1.AdapterReport {
	report := &headroomv1.AdapterReport{Kind: p.Kind, Version: cli.Version(), ByAnnotation: p.ByAnnotation, Trouble: sendable(trouble)}
	for _, s := range p.Credentials.Statuses() {
		c := &headroomv1.Credential{Name: s.Name, Advice: s.Advice, Refused: sendable(s.Refused)}
		if !s.Ends.IsZero() {
			c.ExpiresAt, c.WarnFrom = timestamppb.New(s.Ends), timestamppb.New(s.WarnFrom)
		}
		report.Credentials = append(report.Credentials, c)
	}
	return report
}

// sendable makes an error's text fit for a protocol buffer, which takes only UTF-8.
func sendable(text string) string { return strings.ToValidUTF8(fmt.Sprintf("%.1000s", text), "?") }
