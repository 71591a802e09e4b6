package omniconn

// What an adapter writes on a MachineSet for the oracle to read.
const (
	// LabelOwner names the adapter that made a resource.
	LabelOwner = "headroom.dev/owner"
	// AnnotationKeep says why a machine cannot be reclaimed, so that another is asked for.
	AnnotationKeep = "headroom.dev/keep"
	// AnnotationHandover says how far a machine's handover has come, so that the oracle goes on asking for that one.
	AnnotationHandover = "headroom.dev/handover"
	// AnnotationOutdated says why a machine differs from one that would be made now.
	AnnotationOutdated = "headroom.dev/outdated"
)

// The values of AnnotationHandover.
const (
	HandoverCordoned = "cordoned"
	HandoverEvicting = "evicting"
)
