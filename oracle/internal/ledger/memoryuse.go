package ledger

// freeMargin allows for ZFS shrinking its cache before free memory has run out.
const freeMargin = 256 * MiB

// memoryUse is what the live samples tell about RAM beyond the configured
// sizes. It is all zero while there is no sample.
type memoryUse struct {
	// measured is all RAM in use but ARC.
	measured Bytes
	// system is the least that TrueNAS, apps and containers are known to use.
	system Bytes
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
// that look smaller, so the figure falls only as far as measured use does.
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
	next := memoryUse{measured: sum(sum(view.Memory) - sum(view.Live.ARC, view.Live.Available))}
	next.system = sum(max(next.measured-guests, u.system-sum(u.measured-next.measured)))
	next.withheld = sum(max(next.system, next.measured-guests+doubtful), min(view.Live.Available, freeMargin))
	touched := sum(next.measured - max(next.system, cfg.SystemReserve))
	// TrueNAS itself holds back what balloons withhold.
	next.untouched = sum(guests - ballooned - touched)
	if repeated {
		// Startable is as old as the read, so it has not seen what was touched since.
		next.untouched = max(next.untouched, u.untouched)
	}
	return next
}
