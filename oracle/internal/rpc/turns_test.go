package rpc

import (
	"testing"

	"github.com/stretchr/testify/assert"

	pb "github.com/headroom-oracle/headroom/api/headroomv1"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func TestAnAdapterThatMayReclaimSeesOnlyTheDebtsToPay(t *testing.T) {
	share := model.Share{Debts: []model.Debt{{Reason: model.ReasonGuarantee}, {Reason: model.ReasonHost}}}
	listed := func() []string { return each(toShare(share).GetDebts(), (*pb.Debt).GetReason) }
	assert.Equal(t, []string{"guarantee", "host"}, listed(), "an adapter that may not reclaim pays none of them")

	share.Reclaim.Reasons, share.Debts[1].Enforced = []model.Reason{model.ReasonHost}, true
	assert.Equal(t, []string{"host"}, listed())
	assert.True(t, toShare(share).GetReclaim())
}

func TestADebtThatIsDueStillHasARemainingTime(t *testing.T) {
	assert.NotNil(t, toDebt(model.Debt{Overdue: true}).GetRemaining())
}
