package ledger

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (b *bench) summary(count int) string {
	e, err := b.Explain("small", "", count, b.now)
	require.NoError(b.t, err)
	return e.Summary
}

func TestAnExplanationSaysWhenAGateRefusesAndTheBudgetDoesNot(t *testing.T) {
	b := newBench(t, withoutReserves, func(b *bench) { b.nas.VMs = []VM{running("a", 4*GiB)} })
	assert.Contains(t, b.summary(15), "The host's budget has the room, so no machine is named")
	assert.Contains(t, b.summary(16), "The budget would have the room without a, but even then the provider starts a VM only within 90%")

	b = newBench(t, func(b *bench) { b.nas.VMs = []VM{running("a", 4*GiB)} })
	assert.Contains(t, b.summary(10), "It would fit without a.")
}
