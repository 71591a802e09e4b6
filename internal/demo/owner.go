package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/headroom-oracle/headroom/api/restv1"
	"github.com/headroom-oracle/headroom/internal/sim/nassim"
)

// The size of each VM that the owner starts, and by how much the apps grow.
const (
	ownerVMGiB   = 16
	appGrowthGiB = 12
)

// claimHours is how long the owner's claim lasts on the demo's clock.
const claimHours = 4

// owner is the person who owns the host, and uses it for more than clusters.
type owner struct {
	nas *nassim.NAS
	vms []string
	// claim is the ID of the owner's claim, if there is one. isWaiting says that its VM has yet to start.
	claim     string
	isWaiting bool
	// isSqueezed says that the ARC was under its floor at the last look.
	isSqueezed bool
}

func (o *owner) startVM(name string) error {
	if err := o.nas.CreateVM(nassim.VM{Name: name, VCPUs: 4, Memory: ownerVMGiB * nassim.GiB}); err != nil {
		return err
	}
	o.vms = append(o.vms, name)
	return o.nas.StartVM(name)
}

// watchARC says when the ARC falls under its floor, and when it is back.
func (o *owner) watchARC(stage Stage) {
	arcGiB, wasSqueezed := o.nas.ARC()/nassim.GiB, o.isSqueezed
	o.isSqueezed = arcGiB < arcFloorGiB
	switch {
	case o.isSqueezed && !wasSqueezed:
		stage.report(fmt.Sprintf("The ARC is down to %d GiB, under its floor of %d GiB.", arcGiB, arcFloorGiB))
	case wasSqueezed && !o.isSqueezed:
		stage.report(fmt.Sprintf("The ARC is back at %d GiB.", arcGiB))
	}
}

// claimRoom does what `headroom claim --memory` does.
func (o *owner) claimRoom(ctx context.Context, stage Stage) error {
	request := restv1.ClaimRequest{Memory: &restv1.Size{}, TTL: (claimHours * stage.Hour).String(), Note: "a second VM"}
	if err := request.Memory.FromSizeWithUnit(fmt.Sprint(ownerVMGiB, "Gi")); err != nil {
		return err
	}
	claim, err := readClaim(stage.Admin.CreateClaim(ctx, &restv1.CreateClaimParams{}, request))
	o.claim, o.isWaiting = claim.ID, err == nil
	return err
}

// startClaimedVM does so once the oracle says that there is room.
func (o *owner) startClaimedVM(ctx context.Context, stage Stage) error {
	if !o.isWaiting {
		return nil
	}
	claim, err := readClaim(stage.Admin.GetClaim(ctx, o.claim))
	if err != nil || !claim.Met {
		return err
	}
	o.isWaiting = false
	if err := o.startVM("started_after_claim"); err != nil {
		return err
	}
	o.nas.TouchAll()
	stage.report(fmt.Sprintf("The claim is met, so the VM starts. The ARC has %d GiB.", o.nas.ARC()/nassim.GiB))
	return nil
}

// removeVMs also ends the claim.
func (o *owner) removeVMs(ctx context.Context, stage Stage) (err error) {
	if o.claim != "" {
		_, err = readClaim(stage.Admin.DeleteClaim(ctx, o.claim))
	}
	for _, name := range o.vms {
		if vm, _ := o.nas.VM(name); vm.State == nassim.Running {
			err = errors.Join(err, o.nas.StopVM(name))
		}
		err = errors.Join(err, o.nas.DeleteVM(name))
	}
	o.vms, o.claim, o.isWaiting = nil, "", false
	return err
}

func readClaim(reply *http.Response, err error) (claim restv1.Claim, _ error) {
	if err != nil {
		return claim, err
	}
	defer reply.Body.Close()
	if reply.StatusCode >= http.StatusBadRequest {
		var problem restv1.Problem
		err := json.NewDecoder(reply.Body).Decode(&problem)
		return claim, errors.Join(errors.New(problem.Detail), err)
	}
	err = json.NewDecoder(reply.Body).Decode(&claim)
	return claim, err
}
