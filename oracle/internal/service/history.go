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
func (s *Service) RecordRefusal(caller access.Caller, cluster string, e model.Explanation) error {
	if err := mayChange(caller, cluster); err != nil {
		return err
	}
	s.recordRefusal(caller, cluster, e, s.isIntended(e.Fit, cluster))
	return nil
}

func (s *Service) isIntended(fit model.Fit, cluster string) bool {
	r := s.read()
	return r.state.IsIntended(fit, cluster, r.now)
}

func (s *Service) recordRefusal(caller access.Caller, cluster string, e model.Explanation, isIntended bool) {
	topic := history.Topic{
		Kind: history.GrowthRefused, Host: e.Fit.Host, Cluster: cluster, Class: e.Fit.Class,
		Actor: caller.Name, Subject: string(e.Fit.LimitedBy), Intended: isIntended,
	}
	s.history.Record(history.Event{Topic: topic, At: s.opts.Now(), Count: e.Count, Message: whom(cluster) + " was refused: " + e.Summary})
}

func (s *Service) recordClaimMade(c model.ClaimStatus) {
	policy := s.Config().Policy
	message := fmt.Sprintf("%s was made, from %s until %s", describeClaim(c.Claim), policy.ClockOf(c.From), policy.ClockOf(c.Until))
	s.Record(topicOfClaim(history.ClaimMade, c.Claim, c.Owner), model.Because(message, c.Note))
}

func (s *Service) recordClaimMet(c model.Claim) {
	s.Record(topicOfClaim(history.ClaimMet, c, ""), describeClaim(c)+" is met")
}

// recordClaimEnded takes how it ended as a verb, such as "has expired".
func (s *Service) recordClaimEnded(c model.Claim, actor, how string) {
	if !c.IsMet() {
		how += " before it was met"
	}
	s.Record(topicOfClaim(history.ClaimEnded, c, actor), describeClaim(c)+" "+how)
}

func topicOfClaim(kind history.Kind, c model.Claim, actor string) history.Topic {
	return history.Topic{Kind: kind, Host: c.Host, Cluster: c.Cluster, Class: c.Class, Actor: actor, Subject: c.ID}
}

func describeClaim(c model.Claim) string {
	if c.IsForHost() {
		return fmt.Sprintf("the claim to %s on host %s", c.Memory, model.NodeKey(c.Host, c.Node))
	}
	return fmt.Sprintf("the claim to %d of class %s for cluster %s", c.Count, c.Class, c.Cluster)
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

// ConfigRefused starts the warning of a file that is not in force. `doctor` looks for it.
const ConfigRefused = "the configuration file was refused, and the one before stays in force: "

// RejectConfig notes why the file is not in force, until the next Reconfigure.
func (s *Service) RejectConfig(err error) {
	message := ConfigRefused + err.Error()
	s.update(func(time.Time) { s.rejected = message })
	s.Record(history.Topic{Kind: history.ConfigRejected}, message)
}
