package book

import (
	"fmt"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/platform"
)

// spaceDemand is what one VM asks of one space.
type spaceDemand struct {
	platform.Space
	pool        string
	each, slack model.Bytes
	slackRule   string
}

// demandsOf adds up a VM's disks for each space that they are in.
func (b *Book) demandsOf(shape model.Shape) (demands []spaceDemand) {
	for _, disk := range shape.Disks {
		cost := b.host.DiskCost(disk)
		for _, space := range cost.Spaces {
			i := slices.IndexFunc(demands, func(d spaceDemand) bool { return d.Name == space.Name })
			if i < 0 {
				i = len(demands)
				demands = append(demands, spaceDemand{Space: space, pool: disk.Pool, slackRule: cost.SlackRule})
			}
			demand := &demands[i]
			demand.each = model.Sum(demand.each, cost.Reserved)
			demand.slack = max(demand.slack, cost.Slack)
			demand.Limits = demand.Limits || space.Limits
		}
	}
	return demands
}

func (t Tally) diskBound(shape model.Shape, obstacle string) model.Bound {
	if obstacle != "" {
		return model.NoneFit("%s", obstacle)
	}
	tightest := model.Unbounded()
	// A pool is the better reason where a space within it allows just as many, so it goes first.
	for _, demand := range slices.Backward(t.book.demandsOf(shape)) {
		if demand.Limits {
			tightest = model.Tightest(tightest, t.spaceBound(demand))
		}
	}
	return tightest
}

func (t Tally) spaceBound(demand spaceDemand) model.Bound {
	load := t.spaces[demand.Name]
	free := load.OutOf(model.Sum(demand.Available) + t.refundIn(demand.pool)).Free

	kept, rule := max(load.slack, demand.slack), demand.slackRule
	if keepFree := t.book.keepFreeIn(demand.Name); keepFree > kept || rule == "" {
		kept, rule = keepFree, "keepFree"
	}
	fits := model.HowMany(free-kept, demand.each)
	growth := t.book.host.Growth[demand.Name]
	return model.Bound{Fits: fits, Reason: func() string {
		reason := fmt.Sprintf("%s has %s free, of which %s stays for %s, and each VM reserves %s",
			demand.Name, max(free, 0), kept, rule, demand.each)
		if growthCostsAMachine := model.HowMany(free+growth.Amount-kept, demand.each) > fits; growthCostsAMachine {
			reason += "; " + growth.Explain()
		}
		return reason
	}}
}

func (t Tally) refundIn(pool string) model.Bytes {
	return model.Bytes(t.refund.Of(model.ResourcePool(pool)))
}

// keepFreeIn is the part of a space that is never promised. That is 0 unless it is a whole pool.
func (b *Book) keepFreeIn(space string) model.Bytes {
	for _, pool := range b.host.Pools {
		if pool.Name == space {
			return b.cfg.KeepFree.Of(model.Sum(pool.Used, pool.Available))
		}
	}
	return 0
}

func (t Tally) poolBudgets() []model.PoolBudget {
	budgets := make([]model.PoolBudget, 0, len(t.book.host.Pools))
	for _, pool := range t.book.host.Pools {
		budget := model.PoolBudget{Pool: pool.Name, Total: model.Sum(pool.Used, pool.Available), Used: model.Sum(pool.Used), Problem: pool.Problem}
		budget.KeepFree = t.book.cfg.KeepFree.Of(budget.Total)
		budget.Lines = t.spaces[pool.Name].OutOf(budget.Total - budget.Used - budget.KeepFree + t.refundIn(pool.Name))
		budgets = append(budgets, budget)
	}
	return budgets
}
