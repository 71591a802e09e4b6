package book

import (
	"fmt"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func (t Tally) cpuBudget() model.CPUBudget {
	cores, ratio := t.book.view.Cores, t.book.cfg.CPURatio
	// The ratio counts to three decimal places.
	thousandths := int64(min(ratio, 1e6)*1e3 + 0.5)
	total := model.Scale(cores, thousandths, 1e3)
	return model.CPUBudget{Cores: cores, Ratio: ratio, Total: total, Lines: t.cpus.OutOf(total + t.refund.Of(model.ResourceCPU))}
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
