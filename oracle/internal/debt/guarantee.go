package debt

import (
	"slices"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/share"
)

// GuaranteeNeed is what the clusters that could start a machine lack of their guarantees at one moment.
// Nothing is owed to a cluster that could not use it.
func (s *Scene) GuaranteeNeed(moment share.Moment) share.Need {
	then := s.at(moment)
	need := s.needFrom(moment.From)
	need.Free = then.Free
	for _, entitled := range share.Entitlements(moment, then.Use, nil).Rows {
		lacks, wishes := s.usablePart(entitled.Unused), entitled.Wishes(s.Census)
		canBuildSome := slices.ContainsFunc(wishes, func(batch model.Batch) bool { return batch.Buildable })
		if len(lacks) > 0 && canBuildSome && s.CanGrow(entitled.Cluster) {
			need.Creditors = append(need.Creditors, share.Creditor{Name: entitled.Cluster, Lacks: lacks, Batches: wishes})
		}
	}
	return need
}

// usablePart leaves out the resources of which there is too little for any machine.
func (s *Scene) usablePart(room model.Room) model.Room {
	isTooLittle := func(part model.Part) bool {
		least := s.Smallest.Of(part.Resource)
		return least == 0 || part.Amount < least
	}
	if !slices.ContainsFunc(room, isTooLittle) {
		return room
	}
	return slices.DeleteFunc(slices.Clone(room), isTooLittle)
}

func (s *Scene) guaranteeCause(needs []share.Need) share.Cause {
	needs = slices.Clone(needs)
	for i := range needs {
		// A caller may have kept a need from an earlier time.
		needs[i].Overdue = !needs[i].From.After(s.At)
		needs[i].Free = s.afterPassing(needs[i].Free)
	}
	servesCreditors := func(occupant *share.Occupant) bool {
		return s.CanUse == nil || !slices.ContainsFunc(needs, func(need share.Need) bool { return !s.servesAll(need.Creditors, occupant) })
	}
	role := s.roleIf(model.ReasonGuarantee, servesCreditors)
	if s.hasLenderOrClaimant(needs) {
		role = willingFirst(role)
	}
	if s.Grid != nil {
		role = willingFirst(role)
		s.placeAll(needs, role)
	}
	return share.Cause{Reason: model.ReasonGuarantee, Needs: needs, Role: role}
}

// hasLenderOrClaimant says that some creditor of a need that is short lends its guarantee, or has a claim.
func (s *Scene) hasLenderOrClaimant(needs []share.Need) bool {
	for i, need := range needs {
		lendsOrClaims := func(creditor share.Creditor) bool {
			quota := s.Horizon[i].Entitlement(creditor.Name, nil).Quota
			return quota.Lends || quota.Claimed
		}
		if need.IsShort() && slices.ContainsFunc(need.Creditors, lendsOrClaims) {
			return true
		}
	}
	return false
}

// willingFirst asks a cluster that has not opted in only for what the others cannot pay.
// A plain guarantee does not do that, since an upgrade must drain nothing new.
func willingFirst(role func(*share.Occupant) share.Role) func(*share.Occupant) share.Role {
	return func(occupant *share.Occupant) share.Role {
		if usual := role(occupant); usual != share.Unwilling {
			return usual
		}
		return share.Fixed
	}
}
