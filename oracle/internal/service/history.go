package service

import (
	"fmt"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/access"
	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// History is the record of events and use.
func (s *Service) History() *history.Log { return s.history }

// Record adds an event as of now.
func (s *Service) Record(topic history.Topic, message string) {
	s.history.Record(history.Event{Topic: topic, At: s.opts.Now(), Message: message})
}

func whom(cluster string) string {
	if cluster == "" {
		return "a hold for no cluster"
	}
	return "cluster " + cluster
}

func (s *Service) recordGrant(r model.Reservation) {
	s.Record(history.Topic{Kind: history.Granted, Host: r.Host, Cluster: r.Cluster, Class: r.Class, Actor: r.Owner, Subject: fmt.Sprint(r.Count)},
		fmt.Sprintf("%s was granted %d of class %s", whom(r.Cluster), r.Count, r.Class))
}

// RecordRefusal notes that a caller wanted more than fits. An adapter never asks for what it
// knows not to fit, so it reports waiting pods instead.
func (s *Service) RecordRefusal(caller access.Caller, cluster string, fit model.Fit, why string) error {
	if err := mayChange(caller, cluster); err != nil {
		return err
	}
	s.Record(history.Topic{Kind: history.GrowthRefused, Host: fit.Host, Cluster: cluster, Class: fit.Class, Actor: caller.Name, Subject: string(fit.LimitedBy)},
		whom(cluster)+" was refused: "+why)
	return nil
}

// Reconfigure puts a changed configuration in force. See ledger.Reconfigure.
func (s *Service) Reconfigure(cfg model.Config) {
	s.update(func(now time.Time) {
		s.ledger.Reconfigure(cfg, now)
		s.rejected = ""
		s.announce()
	})
	s.Record(history.Topic{Kind: history.ConfigReloaded}, "the configuration was reloaded")
}

// RejectConfig notes why the file is not in force, until the next Reconfigure.
func (s *Service) RejectConfig(err error) {
	message := "the configuration file was refused, and the one before stays in force: " + err.Error()
	s.update(func(time.Time) { s.rejected = message })
	s.Record(history.Topic{Kind: history.ConfigRejected}, message)
}
