package service

import (
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// SetDemand replaces a cluster's report of demand, and returns the new one as it stands.
// Reports are not stored: an adapter repeats its own, also to an oracle that has just started.
func (s *Service) SetDemand(caller access.Caller, cluster string, demand model.Demand) (report model.DemandReport, err error) {
	if cluster == "" {
		return report, model.Refuse(model.CodeInvalid, "cluster is missing: name one")
	}
	if err := mayChange(caller, cluster); err != nil {
		return report, err
	}
	s.update(func(now time.Time) {
		var hasChanged bool
		if hasChanged, err = s.ledger.SetDemand(cluster, demand, now); hasChanged {
			s.announce()
		}
		report = s.ledger.Demand(cluster)
	})
	return report, err
}
