package book

import (
	"fmt"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// vCPUsOf counts the ratio to three decimal places.
func (b *Book) vCPUsOf(cores int64) int64 {
	thousandths := int64(min(b.cfg.CPURatio, 1e6)*1e3 + 0.5)
	return model.Scale(cores, thousandths, 1e3)
}

func (t Tally) cpuBudget() model.CPUBudget {
	cores := t.book.view.Cores
	total := t.book.vCPUsOf(cores)
	return model.CPUBudget{Cores: cores, Ratio: t.book.cfg.CPURatio, Total: total, Lines: t.cpus.OutOf(total + t.refund.Of(model.ResourceCPU))}
}

func (t Tally) cpuBound(shape model.Shape, obstacle string) model.Bound {
	budget := t.cpuBudget()
	if shape.CPUs > budget.Cores {
		return model.NoneFit("each VM needs %d vCPUs and the host has only %d logical cores", shape.CPUs, budget.Cores)
	}
	if obstacle != "" {
		return model.NoneFit("%s", obstacle)
	}
	return model.Bound{Fits: model.HowMany(budget.Free, shape.CPUs), Reason: func() string {
		return fmt.Sprintf("%d of %d vCPUs are free and each VM needs %d", max(budget.Free, 0), budget.Total, shape.CPUs)
	}}
}
