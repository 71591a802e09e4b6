package ledger

// freeMargin allows for ZFS shrinking its cache before free memory has run out.
const freeMargin = 256 * MiB

// memoryUse is what the live samples tell about RAM beyond the configured
// sizes. It is all zero while there is no sample.
type memoryUse struct {
	sample LiveMemory
	// measured is all RAM in use but ARC.
	measured Bytes
	// listed is the size of the started guests; sampled adds those that stopped after the sample.
	listed, sampled Bytes
	// system is the least that TrueNAS, apps and containers seem to use. Of that, confirmed
	// was measured between two reads with the same guests, so no unlisted guest explains it.
	system, confirmed Bytes
	// withheld is what neither guests nor ARC can count on: system, the use that
	// only a guest in an unknown state would explain, and the free margin.
	withheld Bytes
	// untouched is what started guests may still take, and TrueNAS counts as free.
	untouched Bytes
}

// next takes in a view. repeated says that only its live sample is new.
//
// TrueNAS does not say what each guest has touched, so the system's part is
// what remains when guests have touched everything. A fresh guest would make
// that look smaller, so the confirmed figure falls only as far as measured use does.
func (u memoryUse) next(cfg HostConfig, view HostView, repeated bool) memoryUse {
	if view.Live.ARC <= 0 || view.Live.Available <= 0 {
		return memoryUse{}
	}
	var guests, doubtful, ballooned Bytes
	for _, vm := range view.VMs {
		if vm.State == VMStopped {
			continue
		}
		guests = sum(guests, vm.Memory, cfg.VMOverhead)
		if vm.State == VMUnknown {
			doubtful = sum(doubtful, vm.Memory, cfg.VMOverhead)
		}
		if vm.MinMemory > 0 {
			ballooned = sum(ballooned, vm.Memory-vm.MinMemory)
		}
	}
	next := memoryUse{sample: view.Live, listed: guests, sampled: guests, measured: sum(sum(view.Memory) - sum(view.Live.ARC, view.Live.Available))}
	if view.Live == u.sample {
		next.sampled = max(guests, u.sampled)
	}
	if !repeated && guests == u.listed {
		u.confirmed = u.system
	}
	next.confirmed = sum(u.confirmed - sum(u.measured-next.measured))
	next.system = max(next.confirmed, next.measured-next.sampled)
	next.withheld = sum(max(next.system, next.measured-next.sampled+doubtful), min(view.Live.Available, freeMargin))
	touched := sum(next.measured - max(next.system, cfg.SystemReserve) - (next.sampled - guests))
	// TrueNAS itself holds back what balloons withhold.
	next.untouched = sum(guests - ballooned - touched)
	if repeated {
		// Startable is as old as the read, so it has not seen what was touched since.
		next.untouched = max(next.untouched, u.untouched)
	}
	return next
}
