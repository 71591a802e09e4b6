package adapter

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/headroom-oracle/headroom/internal/demand"
	"github.com/headroom-oracle/headroom/internal/oraclefeed"
	"github.com/headroom-oracle/headroom/internal/replace"
	"github.com/headroom-oracle/headroom/internal/rounds"
)

const (
	// demandRefresh is the longest time between two reports. The oracle keeps one for two minutes.
	demandRefresh = 30 * time.Second
	lookTimeout   = 20 * time.Second
)

// Demand tells the oracle what the cluster's waiting pods need. It is not safe for concurrent use.
//
// An adapter calls Report each time that Next returns true.
type Demand struct {
	cluster      *Cluster
	surroundings surroundings
	warning      rounds.Warning

	// sent is the last report that the oracle took. sentAt is zero if it may have forgotten that.
	sent   oraclefeed.Demand
	sentAt time.Time
	// unwanted says that this oracle takes no demand, and explained that the log has said so.
	unwanted, explained bool
}

func newDemand(c *Cluster) *Demand {
	return &Demand{
		cluster:      c,
		surroundings: surroundings{cluster: c},
		warning:      rounds.Warning{Log: c.Log, Message: "demand cannot be reported, so no room is freed for waiting pods; trying again"},
	}
}

// Next waits until a report is due. It returns false once ctx ends, or if the adapter never reports.
func (d *Demand) Next(ctx context.Context) bool {
	// An observer's report would replace that of the adapter which acts.
	if d.cluster.Kube == nil || d.cluster.Fleet().Observing() {
		return false
	}
	for {
		select {
		case <-ctx.Done():
			return false
		case <-d.cluster.feed.Returned():
			// It may have been upgraded, too.
			d.sentAt, d.unwanted = time.Time{}, false
		case <-time.After(d.cluster.Waits.DemandCheck):
		}
		if !d.unwanted || d.cluster.Replacer.Progress().Request.Set != "" {
			return true
		}
	}
}

// AnyPodWaits says whether Report needs an outlook. If not, an empty one will do.
func (d *Demand) AnyPodWaits(ctx context.Context) (bool, error) {
	pods, err := d.cluster.Kube.PodsOn(ctx, "")
	return slices.ContainsFunc(pods, demand.IsWaiting), err
}

// Report sends the demand. While a view has a gap it sends nothing, so that the last report lapses by itself.
func (d *Demand) Report(ctx context.Context, outlook Outlook) {
	// Each view logs its own gaps.
	if d.cluster.Current() != nil || d.cluster.Kube.Gap(ctx) != nil || d.cluster.feed.Latest().Away != nil {
		return
	}
	if d.cluster.GrowthHalted() != nil {
		d.withdraw(ctx)
		return
	}
	replacing := d.cluster.Replacer.Progress()
	if d.cluster.Blocked() != nil {
		outlook, replacing = Outlook{}, replace.Progress{}
	}
	report, err := d.measure(ctx, outlook, replacing.Expected)
	report.Replacement = replacing.Request
	if err == nil && d.isNews(report) {
		err = d.send(ctx, report)
	}
	d.warning.Report(ctx, err)
}

// withdraw takes back the last report, and then says no more. Another adapter may be reporting by now.
func (d *Demand) withdraw(ctx context.Context) {
	if d.sent.IsWaiting() || d.sent.Replacement.Set != "" {
		d.warning.Report(ctx, d.send(ctx, oraclefeed.Demand{}))
	}
}

// isNews holds for any report of waiting pods. The oracle counts each machine that
// the cluster gains as demand met, so even the same figures tell it something.
// It also holds during a replacement, which needs the oracle's verdict afresh.
func (d *Demand) isNews(report oraclefeed.Demand) bool {
	replaces := report.Replacement.Set != "" || d.sent.Replacement.Set != ""
	return replaces || report.IsWaiting() || d.sent.IsWaiting() || !maps.Equal(report.Pods, d.sent.Pods) || time.Since(d.sentAt) >= demandRefresh
}

func (d *Demand) send(ctx context.Context, report oraclefeed.Demand) error {
	verdict, err := d.cluster.feed.SetDemand(ctx, report)
	d.cluster.Replacer.Heard(report.Replacement, verdict)
	if errors.Is(err, oraclefeed.ErrTakesNoDemand) {
		if !d.explained {
			d.cluster.Log.InfoContext(ctx, "the oracle takes no demand: upgrade it if you want to use lend or priority")
		}
		d.unwanted, d.explained = true, true
		return nil
	}
	if err != nil {
		// The oracle may have taken it all the same.
		d.sentAt = time.Time{}
		return err
	}
	if !maps.Equal(report.Classes, d.sent.Classes) || !maps.Equal(report.Shapes, d.sent.Shapes) {
		d.cluster.Log.InfoContext(ctx, "the demand of waiting pods has changed", "machines", report.String())
	}
	d.sent, d.sentAt = report, time.Now()
	return nil
}
