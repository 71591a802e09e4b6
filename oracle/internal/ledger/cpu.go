package ledger

import "fmt"

// maxVCPUs is the most that TrueNAS gives one VM.
const maxVCPUs = 255

func (h *host) cpuBudget(t tally) CPUBudget {
	total := scale(h.view.Cores, int64(min(h.cfg.CPURatio, 1e6)*1e3+0.5), 1e3)
	return CPUBudget{Cores: h.view.Cores, Ratio: h.cfg.CPURatio, Total: total, Lines: t.cpus.outOf(total)}
}

func (h *host) cpuBound(t tally, shape Shape) bound {
	if shape.CPUs > h.view.Cores {
		return none("each VM needs %d vCPUs and the host has only %d logical cores", shape.CPUs, h.view.Cores)
	}
	if shape.CPUs > maxVCPUs && !h.cfg.Declared {
		return none("each VM needs %d vCPUs and TrueNAS allows at most %d", shape.CPUs, maxVCPUs)
	}
	b := h.cpuBudget(t)
	return bound{howMany(b.Free, shape.CPUs), func() string {
		return fmt.Sprintf("%d of %d vCPUs are free and each VM needs %d", max(b.Free, 0), b.Total, shape.CPUs)
	}}
}
