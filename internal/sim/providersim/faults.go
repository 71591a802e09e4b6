package providersim

import "github.com/headroom-oracle/headroom/internal/sim/providerkit"

// Step is a point in the provider's work. Delays, pauses and injected failures come just before it.
type Step = providerkit.Step

// Failure is one failed attempt to provision or deprovision a request.
type Failure = providerkit.Failure

// The steps of provisioning and then of deprovisioning, in order. The pre-checks run between the first two.
const (
	StepUploadISO   Step = "uploadISO"
	StepRootZvol    Step = "rootZvol"
	StepCreateVM    Step = "createVM"
	StepExtraZvol   Step = "extraZvol" // once for each additional disk
	StepStartVM     Step = "startVM"
	StepHealthCheck Step = "healthCheck"

	StepStopVM      Step = "stopVM"
	StepDeleteVM    Step = "deleteVM"
	StepDeleteZvols Step = "deleteZvols"
)
