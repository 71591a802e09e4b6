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
	clusterPolicyOf func(model.ClusterPolicy) clusterPolicy
	// goverter:autoMap Terms
	shiftOf func(model.Shift) shift
	// goverter:ignore Plain
	poolOf func(model.Pool) pool
	// goverter:ignore Owner Key Fingerprint
	reservationOf func(model.Reservation) reservation

	snapshotFrom func(File) model.Snapshot
	// goverter:map . Policy
	configFrom func(config) model.Config
	// goverter:map . Terms
	clusterPolicyFrom func(clusterPolicy) model.ClusterPolicy
	// goverter:map . Terms
	shiftFrom func(shift) model.Shift
	// goverter:ignore Origin
	reservationFrom func(reservation) model.Reservation
)
