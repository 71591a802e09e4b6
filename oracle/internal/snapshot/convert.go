package snapshot

import "github.com/headroom-oracle/headroom/oracle/internal/model"

//go:generate goverter gen .

// These functions copy between the model and the file, field by field, and are generated.
// Generating fails if the model has a field that the file lacks, so a change to the model cannot alter the format unnoticed.

// goverter:variables
// goverter:skipCopySameType
// goverter:enum no
var (
	// goverter:ignore Format
	fileOf func(model.Snapshot) File
	// goverter:autoMap Policy
	configOf func(model.Config) config
	// goverter:ignore Declared
	hostConfigOf func(model.HostConfig) hostConfig
	// goverter:autoMap Terms
	// goverter:map Reclaim.KeepsReadyMade Reclaim
	// goverter:map Reclaim ReclaimFor | reclaimFor
	clusterPolicyOf func(model.ClusterPolicy) clusterPolicy
	// goverter:autoMap Window
	// goverter:autoMap Terms
	shiftOf func(model.Shift) shift
	// goverter:autoMap Window
	floorShiftOf func(model.FloorShift) floorShift
	// goverter:autoMap Demand
	demandReportOf func(model.DemandReport) demandReport
	// goverter:autoMap Resource
	partOf func(model.Part) part
	// goverter:ignore Plain
	poolOf func(model.Pool) pool
	// goverter:ignore Owner Key Fingerprint
	reservationOf func(model.Reservation) reservation

	snapshotFrom func(File) model.Snapshot
	// goverter:ignore Autoscaled
	omniViewFrom func(omniView) model.OmniView
	// goverter:map . Policy
	configFrom func(config) model.Config
	// goverter:map . Terms
	// goverter:map . Reclaim | reclaimFrom
	clusterPolicyFrom func(clusterPolicy) model.ClusterPolicy
	// goverter:map . Terms
	// goverter:map . Window
	shiftFrom func(shift) model.Shift
	// goverter:map . Window
	floorShiftFrom func(floorShift) model.FloorShift
	// goverter:map . Demand
	demandReportFrom func(demandReport) model.DemandReport
	// goverter:map . Resource
	partFrom func(part) model.Part
	// goverter:ignore Origin
	reservationFrom func(reservation) model.Reservation
)

func reclaimFor(reclaim model.Reclaim) (reasons []string) {
	if reclaim.KeepsReadyMade {
		return nil
	}
	for _, reason := range reclaim.Reasons {
		reasons = append(reasons, string(reason))
	}
	return reasons
}

func reclaimFrom(policy clusterPolicy) (reclaim model.Reclaim) {
	if policy.Reclaim {
		return model.ReclaimTrue()
	}
	for _, reason := range policy.ReclaimFor {
		reclaim.Reasons = append(reclaim.Reasons, model.Reason(reason))
	}
	return reclaim
}
