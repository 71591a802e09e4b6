package nutanix

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/sim/nutanixsim"
	"github.com/headroom-oracle/headroom/oracle/internal/source/remote"
)

func labWithVMs(count int) nutanixsim.Cluster {
	c := lab()
	for i := range count {
		c.VMs = append(c.VMs, nutanixsim.VM{Name: fmt.Sprint("vm-", i), Memory: gib})
	}
	return c
}

// beforeSecondPage changes the list of VMs once its first page has been sent.
func (s *site) beforeSecondPage(change func()) {
	s.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == vmsPath && r.FormValue("$page") == "1" {
			change()
		}
		return false
	})
}

func TestListThatHasNotChangedTakesOnePass(t *testing.T) {
	s := start(t, labWithVMs(300))
	assert.Len(t, s.read().VMs, 300)
	assert.Equal(t, 6, s.callsTo(vmsPath))
	assert.Len(t, s.read().VMs, 300)
	assert.Len(t, s.TakeCalls(), 7, "three pages of VMs, the clusters, the containers, the hosts and the statistics")
}

// The total stays the same, and so does the number of rows that one pass finds.
func TestVMThatSlipsBetweenPagesIsFound(t *testing.T) {
	s := start(t, labWithVMs(150))
	for round := range 10 {
		before, isChanged := namesOfVMs(s.read()), false
		s.beforeSecondPage(func() {
			if !isChanged {
				isChanged = true
				s.DeleteVM(before[0])
				s.AddVM(0, nutanixsim.VM{Name: fmt.Sprint("new-", round), Memory: gib})
				s.Recount()
			}
		})
		if round%2 == 0 {
			s.logIn(remote.Login{Secret: nutanixsim.APIKey})
		}
		require.Subset(t, namesOfVMs(s.read()), before[1:])
	}
}

func TestVMsThatKeepComingDoNotFailARead(t *testing.T) {
	s := start(t, labWithVMs(150))
	before := namesOfVMs(s.read())
	s.beforeSecondPage(func() { s.AddVM(0, nutanixsim.VM{Name: "new", Memory: gib}) })
	for range 10 {
		require.Subset(t, namesOfVMs(s.read()), before)
	}
}

func TestPagesThatNeverAddUp(t *testing.T) {
	s := start(t, lab())
	s.answer(vmsPath, http.StatusOK, `{"data": [{"extId": "same"}], "metadata": {"totalAvailableResults": 101}}`)
	assert.ErrorContains(t, s.failure(), "did not add up to its total in 4 tries")
	assert.Equal(t, 8, s.callsTo(vmsPath))
}

func TestScopedRoleIsNoticed(t *testing.T) {
	s := start(t, labWithVMs(3))
	for hidden, want := range map[string]string{
		"lab":   "the login is shown no AHV cluster",
		"ahv-1": `cluster "lab" has 2 nodes, and the login is shown 1`,
		"vms":   `the login is shown no storage container of cluster "lab"`,
		"vm-1":  `cluster "lab" counts 1 more VMs than the login is shown`,
	} {
		s.Hide(hidden)
		err := s.failure()
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "give it a role that may view")
	}
}

func TestDeletedVMStaysUntilItsClusterStopsCountingIt(t *testing.T) {
	s := start(t, labWithVMs(2))
	s.read()
	s.DeleteVM("vm-0")
	assert.Len(t, s.read().VMs, 2)
	assert.Len(t, s.read().VMs, 2)
	s.Recount()
	assert.Equal(t, []string{"vm-1"}, namesOfVMs(s.read()))
}

func TestVMThatIsHiddenLaterNeverLooksFree(t *testing.T) {
	s := start(t, labWithVMs(2))
	s.read()
	s.Hide("vm-0")
	s.skew = countLag / 2
	assert.Len(t, s.read().VMs, 2)
	s.skew = countLag
	assert.ErrorContains(t, s.failure(), "counts 1 more VMs")
}
