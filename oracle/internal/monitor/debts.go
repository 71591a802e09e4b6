package monitor

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// openDebt follows one debt while its machines and figures change.
type openDebt struct {
	// topic has no kind.
	topic history.Topic
	// message says what was owed when the debt was last seen.
	message string
	// firstSeen and lastSeen are real times. arose is firstSeen in calendar time.
	firstSeen, lastSeen, arose time.Time
	isRecorded, isMissed       bool
}

// owedMachine is a machine that an adapter was last told to give back at a time.
type owedMachine struct {
	model.Machine
	debt *openDebt
	at   time.Time
}

// debtRound is what one look at the debts goes by.
type debtRound struct {
	policy model.Policy
	// calendarNow is the time that deadlines go by.
	calendarNow time.Time
	lenders     map[string]bool
}

// lookAtDebts takes the hosts whose debts can be believed. The empty host stands for ready-made machines.
func (m *Monitor) lookAtDebts(shares []model.Share, policy model.Policy, isBelieved func(host string) bool) {
	if m.debts == nil {
		m.debts, m.owed = map[history.Topic]*openDebt{}, map[string]owedMachine{}
	}
	round := debtRound{policy: policy, calendarNow: policy.Calendar.Time(m.Now()), lenders: map[string]bool{}}
	for _, share := range shares {
		round.lenders[share.Cluster] = share.Lend
	}
	seen := map[history.Topic]bool{}
	for _, share := range shares {
		for _, debt := range share.Debts {
			seen[topicOfDebt(debt)] = true
			m.lookAtDebt(debt, round)
		}
	}
	maps.DeleteFunc(m.debts, func(topic history.Topic, open *openDebt) bool {
		if seen[topic] {
			return false
		}
		// A debt that is only out of sight for a while must not be recorded a second time.
		isOver := isBelieved(topic.Host) && m.Now().Sub(open.lastSeen) > settleGrace
		return isOver || !open.isRecorded
	})
}

func topicOfDebt(debt model.Debt) history.Topic {
	topic := history.Topic{Host: debt.Host, Cluster: debt.Cluster, Reason: string(debt.Reason), Subject: debt.Purpose}
	if debt.Host == "" && len(debt.Machines) > 0 {
		topic.Class = debt.Machines[0].Class
	}
	return topic
}

func (m *Monitor) lookAtDebt(debt model.Debt, round debtRound) {
	topic, now := topicOfDebt(debt), m.Now()
	open := m.debts[topic]
	if open == nil {
		open = &openDebt{topic: topic, firstSeen: now, arose: round.calendarNow}
		m.debts[topic] = open
	}
	open.lastSeen, open.message = now, describeDebt(debt, round.policy)
	if now.Sub(open.firstSeen) >= settleGrace {
		m.recordDebt(open)
	}
	for _, machine := range debt.Machines {
		if debt.Enforced && machine.Removable {
			m.owed[machine.Set] = owedMachine{Machine: machine, debt: open, at: now}
		}
	}
	for _, machine := range debt.Staying {
		m.recordDebt(open)
		m.report(topicOf(history.MachineStays, machine), now, 0,
			"cluster %s keeps machine %s, which was asked back for %s: %s", debt.Cluster, machine.Name, debt.Purpose, machine.Stays)
	}
	if !open.isMissed && round.isLate(debt, open, now) {
		open.isMissed = true
		m.recordDebt(open)
		topic.Kind = history.HandoverMissed
		m.warn(topic, fmt.Sprintf("cluster %s has not given back %s for %s: %s. It holds %s",
			debt.Cluster, whatIsOwed(debt), debt.Purpose, adviceFor(debt), namesOf(debt.Machines)))
	}
}

// recordDebt does so only once.
func (m *Monitor) recordDebt(open *openDebt) {
	if open.isRecorded {
		return
	}
	open.isRecorded = true
	topic := open.topic
	topic.Kind = history.DebtArose
	m.History.Record(history.Event{Topic: topic, At: m.Now(), Message: open.message})
}

// isLate says that a debt is due, and that its cluster has known of it for long enough to pay.
func (r debtRound) isLate(debt model.Debt, open *openDebt, now time.Time) bool {
	if !debt.Overdue {
		return false
	}
	// These can arise without any notice, so they get the real time that a drain takes, however short the lead is.
	isSudden := debt.Reason == model.ReasonHost || debt.Reason == model.ReasonPriority ||
		slices.ContainsFunc(debt.Creditors, func(cluster string) bool { return r.lenders[cluster] })
	if isSudden {
		return now.Sub(open.firstSeen) >= handoverGrace
	}
	return r.calendarNow.Sub(open.arose) >= min(r.policy.Lead, handoverGrace)
}

func describeDebt(debt model.Debt, policy model.Policy) string {
	when := "by " + policy.Clock(debt.By)
	if debt.Overdue {
		when = "at once"
	}
	return fmt.Sprintf("cluster %s owes %s for %s, %s: %s", debt.Cluster, whatIsOwed(debt), debt.Purpose, when, namesOf(debt.Machines))
}

func whatIsOwed(debt model.Debt) string {
	if debt.Host != "" {
		return fmt.Sprintf("%s on host %s", debt.Memory, debt.Host)
	}
	count := 0
	for _, machine := range debt.Machines {
		count += machine.Count
	}
	return fmt.Sprintf("%d of class %s", count, topicOfDebt(debt).Class)
}

func adviceFor(debt model.Debt) string {
	const lookAtPods = "see the Events and disruption budgets of its pods, and its adapter's log"
	switch {
	case !debt.Enforced && debt.Host == "":
		// Ready-made machines are not covered by `reclaim: true`.
		return fmt.Sprintf("remove them, or set reclaim to all or to a list with %s", debt.Reason)
	case !debt.Enforced:
		return fmt.Sprintf("remove them, or set reclaim for the reason %s", debt.Reason)
	case len(debt.Staying) == 0:
		return lookAtPods
	}
	var causes []string
	for _, machine := range debt.Staying {
		causes = append(causes, machine.Name+" stays: "+machine.Stays)
	}
	return lookAtPods + " (" + strings.Join(causes, "; ") + ")"
}

func namesOf(machines []model.Machine) string {
	var names []string
	for _, machine := range machines {
		names = append(names, machine.Name)
	}
	return model.Listed(names)
}
