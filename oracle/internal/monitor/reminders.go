package monitor

import (
	"fmt"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/history"
)

const (
	// refusalGrace lets a person change both ends of a token, one after the other.
	refusalGrace = time.Minute
	// troubleGrace lets a cluster restart.
	troubleGrace = 10 * time.Minute
)

// zone is the oracle's, in which all its messages give times.
func (m *Monitor) zone() *time.Location { return m.Oracle.Config().Timezone.Get() }

func (m *Monitor) lookAtCredentials() {
	for _, c := range m.Oracle.Credentials() {
		topic := history.Topic{Host: c.Host}
		if len(c.Clusters) > 0 {
			topic.Cluster = c.Clusters[0]
		}
		if warning := c.ExpiryWarning(m.Now(), m.zone()); warning != "" {
			// Each new urgency is a new topic, and so a reminder. The grace lets all clusters that share a key report it.
			topic.Kind, topic.Subject = history.CredentialExpiring, fmt.Sprintf("%s: %s", c.Name, c.Urgency(m.Now()))
			m.report(topic, m.Now(), settleGrace, "%s", warning)
		}
		if warning := c.RefusalWarning(); warning != "" {
			topic.Kind, topic.Subject = history.CredentialRefused, c.Name
			m.report(topic, m.Now(), refusalGrace, "%s", warning)
		}
	}
}

// lookAtAdapters leaves it to the roster to tell of a silence once, since that outlasts a restart.
func (m *Monitor) lookAtAdapters(isOmniFresh bool) {
	omni := m.Oracle.Omni()
	if !isOmniFresh {
		omni = nil
	}
	for _, adapter := range m.Oracle.Roster().Review(omni, m.Now()) {
		m.warn(history.Topic{Kind: history.AdapterSilent, Cluster: adapter.Cluster}, adapter.SilenceWarning(m.zone()))
	}
	for _, adapter := range m.Oracle.Roster().List() {
		// An Omni that is down blocks every adapter, and is reported once, as a stale source.
		if warning := adapter.TroubleWarning(); warning != "" && isOmniFresh {
			m.report(history.Topic{Kind: history.AdapterBlocked, Cluster: adapter.Cluster}, m.Now(), troubleGrace, "%s", warning)
		}
	}
}
