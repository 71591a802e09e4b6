package debt

// On a host with several nodes, room in the sum starts no machine. This file turns a need into one for room on certain nodes.

import (
	"cmp"
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/grid"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// Reach says whether so much room could be freed.
type Reach func(model.Room) bool

// plan puts the machines of some creditors on nodes.
type plan struct {
	grid *grid.Grid
	// free becomes negative where room must be freed.
	free      grid.Cells
	creditors []share.Creditor
	// wanted is all that the machines so far take on nodes.
	wanted model.Room
	// before is what was free at the start. passing is the part of it that is so only if a rise outside Omni ends.
	before, passing model.Room
}

// OnNodes returns the need with each creditor lacking whole machines on certain nodes. On any other host it is unchanged.
//
// A machine goes where it fits, or else where least is missing, of the nodes on which one of the reaches could free that.
// The reaches are tried in order. A machine for which none could is left out, so that no node is drained in vain.
func (s *Scene) OnNodes(need share.Need, reaches ...Reach) share.Need {
	if s.Grid == nil {
		return need
	}
	p := plan{grid: s.Grid, free: s.Grid.CellsOf(need.Free), before: need.Free, passing: s.Passing}
	var wishes []grid.Wish
	for i, creditor := range need.Creditors {
		whole, _ := s.Grid.Wishes(i, creditor.Lacks, creditor.Batches)
		wishes, p.creditors = append(wishes, whole...), append(p.creditors, share.Creditor{Name: creditor.Name})
	}
	grid.SortHardestFirst(wishes)
	for i, wish := range wishes {
		onEach, placed := grid.Fill(p.free, wish.Need, wish.Count)
		for spot, count := range onEach {
			p.note(wish, wish.Spots[spot], count)
		}
		wishes[i].Count -= placed
	}
	for _, wish := range wishes {
		for range min(wish.Count, model.MaxCount) {
			spot, isFound := p.nearest(wish, reaches)
			if !isFound {
				break
			}
			p.free.Subtract(spot.Takes, 1)
			p.note(wish, spot, 1)
		}
	}
	need.Creditors = slices.DeleteFunc(p.creditors, func(creditor share.Creditor) bool { return len(creditor.Batches) == 0 })
	return need
}

func (p *plan) note(wish grid.Wish, spot grid.Spot, count int) {
	if count == 0 {
		return
	}
	onNode := p.grid.RoomOf(spot.Takes)
	batch := model.Batch{Shape: wish.Shape, Size: slices.Concat(wish.Size, onNode), Count: count, Buildable: true}
	creditor := &p.creditors[wish.Owner]
	creditor.Lacks.Add(batch.Size.Times(count))
	creditor.Batches = append(creditor.Batches, batch)
	p.wanted.Add(onNode.Times(count))
}

// nearest stays the same while room is being freed, since that only brings the chosen node nearer.
// The node must serve even if its passing use stays, or the machines that went from it would have gone in vain.
func (p *plan) nearest(wish grid.Wish, reaches []Reach) (_ grid.Spot, isFound bool) {
	spots := slices.SortedStableFunc(slices.Values(wish.Spots), func(a, b grid.Spot) int { return cmp.Compare(p.missingAt(a), p.missingAt(b)) })
	for _, canFree := range reaches {
		for _, spot := range spots {
			room := p.grid.RoomOf(spot.Takes)
			passing := slices.DeleteFunc(slices.Clone(p.passing), func(part model.Part) bool { return !room.Lists(part.Resource) })
			if canFree(p.wanted.Plus(room).Plus(passing).Beyond(p.before)) {
				return spot, true
			}
		}
	}
	return grid.Spot{}, false
}

// missingAt is the largest part of a machine that is not free at a spot, of any resource. It is above 1 on an overcommitted node.
// A node that is being emptied for an earlier machine counts as full.
func (p *plan) missingAt(spot grid.Spot) (most float64) {
	for _, take := range spot.Takes {
		wasFree := p.before.Of(p.grid.Resource(take.Column))
		free := max(p.free[take.Column], min(wasFree, 0))
		most = max(most, float64(take.Amount-free)/float64(take.Amount))
	}
	return most
}

// reachesOf goes first by the machines that would be removed, and then by all that could be asked.
func (s *Scene) reachesOf(role func(*share.Occupant) share.Role) []Reach {
	among := func(roles ...share.Role) Reach {
		return share.CanFree(s.Occupancy, s.Horizon, func(occupant *share.Occupant) bool { return slices.Contains(roles, role(occupant)) })
	}
	return []Reach{among(share.Removable), among(share.Removable, share.Unwilling, share.Fixed)}
}

// placeAll plans needs that follow each other. What must be freed for one is where the next looks first.
func (s *Scene) placeAll(needs []share.Need, role func(*share.Occupant) share.Role) {
	if s.Grid == nil {
		return
	}
	reaches := s.reachesOf(role)
	var freed model.Room
	for i, need := range needs {
		after := need
		after.Free = need.Free.Plus(freed)
		needs[i].Creditors = s.OnNodes(after, beyond(freed, reaches)...).Creditors
		freed = freed.AtLeast(needs[i].Shortfall())
	}
}

// beyond returns reaches for what is to be freed on top of some room.
func beyond(freed model.Room, reaches []Reach) (rest []Reach) {
	for _, canFree := range reaches {
		rest = append(rest, func(more model.Room) bool { return len(more) == 0 || canFree(more.Plus(freed)) })
	}
	return rest
}

// keptOnNodes is the room on nodes that some creditors' machines take, as far as they fit into what is free.
// allFit is false if one does not. On any other host, nothing is kept on nodes.
func (s *Scene) keptOnNodes(free model.Room, creditors []share.Creditor) (kept model.Room, allFit bool) {
	if s.Grid == nil {
		return nil, true
	}
	allFit = true
	noteFailure := func(model.Room) bool {
		allFit = false
		return false
	}
	for _, creditor := range s.OnNodes(share.Need{Free: free, Creditors: creditors}, noteFailure).Creditors {
		kept.Add(creditor.Lacks.OnNodes())
	}
	return kept, allFit
}
