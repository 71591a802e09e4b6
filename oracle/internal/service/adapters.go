package service

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/roster"
)

// Roster says when each cluster's adapter was last heard.
func (s *Service) Roster() *roster.Roster { return s.roster }

// HearAdapter takes a sign of life from a cluster's adapter.
func (s *Service) HearAdapter(caller access.Caller, cluster string, report roster.Report) error {
	report, err := report.Checked(cluster)
	if err = cmp.Or(err, mayChange(caller, cluster)); err != nil {
		return err
	}
	before, ok := s.roster.Hear(cluster, report, s.opts.Now())
	if !ok {
		return model.Refuse(model.CodeTooMany, "the oracle knows the adapters of %d clusters, which is the limit: use a second oracle", roster.MaxClusters)
	}
	if before.State == roster.Heard {
		return nil
	}
	news := " is heard"
	if before.State == roster.Silent && !before.HeardAt.IsZero() {
		news = " is back"
	}
	message := roster.Adapter{Cluster: cluster, Report: report}.Subject() + news
	s.opts.Log.Info("adapter heard", "detail", message, "version", report.Version)
	s.Record(history.Topic{Kind: history.AdapterHeard, Cluster: cluster, Actor: caller.Name, Subject: string(before.State)}, message)
	return nil
}

// ForgetAdapter notes that a cluster's adapter was stopped on purpose.
func (s *Service) ForgetAdapter(caller access.Caller, cluster string) (roster.Adapter, error) {
	if caller.Role != access.RoleAdmin {
		return roster.Adapter{}, model.Refuse(model.CodeForbidden,
			"token %q has role %s, and only admins may forget an adapter: use an admin token", caller.Name, caller.Role)
	}
	adapter, ok := s.roster.Forget(cluster)
	if !ok {
		return adapter, model.Refuse(model.CodeNotFound, "no adapter of cluster %.80q is known: list the clusters to see which have one", cluster)
	}
	s.Record(history.Topic{Kind: history.AdapterForgotten, Cluster: cluster, Actor: caller.Name},
		fmt.Sprintf("%s was stopped on purpose, and is not missed", adapter.Subject()))
	return adapter, nil
}

// Clusters is Shares, with the clusters that have nothing but an adapter too.
func (s *Service) Clusters() []model.Share { return s.clustersAt(s.read()) }

func (s *Service) clustersAt(r reading) []model.Share {
	standings := r.state.Standings(r.now)
	shares := standings.All()
	for _, adapter := range s.roster.List() {
		if !slices.ContainsFunc(shares, func(share model.Share) bool { return share.Cluster == adapter.Cluster }) {
			shares = append(shares, standings.Of(adapter.Cluster))
		}
	}
	slices.SortFunc(shares, func(a, b model.Share) int { return strings.Compare(a.Cluster, b.Cluster) })
	return shares
}

// Credentials lists the oracle's own, and then those of the adapters.
func (s *Service) Credentials() []credential.InUse {
	if s.opts.Credentials == nil {
		return s.roster.Credentials()
	}
	return append(s.opts.Credentials(), s.roster.Credentials()...)
}

// reminders say what a person must do about credentials and adapters.
func (s *Service) reminders() (texts []string) {
	zone := s.Config().Timezone.Get()
	for _, c := range s.Credentials() {
		texts = append(texts, c.ExpiryWarning(s.opts.Now(), zone), c.RefusalWarning())
	}
	for _, adapter := range s.roster.List() {
		texts = append(texts, adapter.SilenceWarning(zone), adapter.TroubleWarning())
	}
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}
