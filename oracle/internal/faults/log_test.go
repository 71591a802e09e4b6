package faults

import (
	"flag"
	"fmt"
	"time"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// This file prints a run as it happens, for whoever must find out why a seed fails.

var printsLog = flag.Bool("log", false, "print each event, debt and report of demand")

func (w *world) log(format string, args ...any) {
	if *printsLog {
		fmt.Printf("%9s  %s\n", sinceMidnight().Round(100*time.Millisecond), fmt.Sprintf(format, args...))
	}
}

// logChange prints a text only if it differs from the last one about the same subject.
func (w *world) logChange(subject, text string) {
	if w.logged[subject] != text {
		w.logged[subject] = text
		w.log("%s: %s", subject, text)
	}
}

func (w *world) logDebts(a *adapter, debts []model.Debt) {
	text := ""
	for _, debt := range debts {
		var names []string
		for _, m := range debt.Machines {
			names = append(names, m.Name)
		}
		text += fmt.Sprintf("%v for %s (%s, enforced=%t, overdue=%t) ", names, debt.Purpose, debt.Reason, debt.Enforced, debt.Overdue)
	}
	w.logChange("debts of "+a.name, text)
}
