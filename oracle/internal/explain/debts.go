package explain

import (
	"fmt"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// mostNamedDebts is how many debts the summary names.
const mostNamedDebts = 3

// explainDebts says what is owed to the asker, by it or to the host, and why a machine stays.
func (p projection) explainDebts() (sentences []string) {
	if p.asker == "" && !p.scene.HasOtherCause() {
		return nil
	}
	for _, debt := range p.scene.Debts(p.now) {
		if debt.Reason != model.ReasonHost && debt.Cluster != p.asker && !slices.Contains(debt.Creditors, p.asker) {
			continue
		}
		var names []string
		for _, machine := range debt.Machines {
			names = append(names, machine.Name)
		}
		due := "by " + p.state.Config().Clock(debt.By)
		if debt.Overdue {
			due = "now"
		}
		sentence := fmt.Sprintf("Cluster %s owes %s %s, for %s", debt.Cluster, model.Listed(names), due, debt.Purpose)
		switch {
		case !debt.Enforced:
			sentence += fmt.Sprintf(", and keeps them until its reclaim lists %s", debt.Reason)
		case len(debt.Staying) > 0:
			sentence += fmt.Sprintf("; %s stays (%s)", debt.Staying[0].Name, debt.Staying[0].Stays)
		}
		if sentences = append(sentences, sentence+"."); len(sentences) == mostNamedDebts {
			break
		}
	}
	return sentences
}
