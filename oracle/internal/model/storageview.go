package model

// Zvol is a ZFS volume.
type Zvol struct {
	// Name is the full dataset name, such as "tank/omni-vms/dev-workers-abc123".
	Name      string
	Size      Bytes
	BlockSize Bytes
	// Reserved is its refreservation: 0 when sparse.
	Reserved Bytes
	// Written is the data that it holds now, without snapshots.
	Written Bytes
}

// Pool is a ZFS pool. Its space is that of its root Dataset.
type Pool struct {
	Name string
	// Problem, when set, says why nothing can be created in the pool.
	Problem string
	// Vdevs are the top-level data vdevs.
	Vdevs []Vdev
}

// Vdev is the geometry of a top-level data vdev.
type Vdev struct {
	// Parity is 0 for a disk or a mirror.
	Parity int64
	// Width counts the disks of one stripe, parity included. For dRAID that is
	// one redundancy group.
	Width int64
	// Sector is 2^ashift, or 0 if unknown (4 KiB is assumed).
	Sector Bytes
	DRAID  bool
}

// Dataset is a ZFS filesystem.
type Dataset struct {
	Name      string
	Available Bytes
	Used      Bytes
	// HasQuota says that a quota (not a refquota) limits its descendants.
	HasQuota bool
	// Problem, when set, says why no zvol can be created below it, such as
	// "it is locked".
	Problem string
}
