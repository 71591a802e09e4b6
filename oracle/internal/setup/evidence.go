package setup

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// candidates are the values that one of the provider's variables may have. Neither Omni nor TrueNAS tells them outright.
type candidates struct {
	// possible is empty if nothing is known.
	possible []string
	// likely are those of them that the evidence points to, the likeliest first.
	likely []string
}

// vmOf returns the host's VM for a request, or nil.
func vmOf(request model.MachineRequest, host model.HostView) *model.VM {
	for i, vm := range host.VMs {
		if vm.RequestID == request.ID || request.UUID != "" && vm.UUID == request.UUID {
			return &host.VMs[i]
		}
	}
	return nil
}

// hostOf names the host that has a provider, or is empty.
func hostOf(provider string, hosts []model.HostConfig) string {
	for _, host := range hosts {
		if host.ProviderID == provider {
			return host.Name
		}
	}
	return ""
}

// likelyProviders finds the provider that has built VMs on the host.
// Without such VMs, it leaves out the providers whose machines are elsewhere.
func likelyProviders(host model.HostView, omni model.OmniView, others []model.HostConfig, kind hostKind) (candidates, error) {
	here, elsewhere := map[string]bool{}, map[string]bool{}
	for _, request := range omni.Requests {
		if vmOf(request, host) == nil {
			elsewhere[request.ProviderID] = elsewhere[request.ProviderID] || request.UUID != ""
			continue
		}
		if name := hostOf(request.ProviderID, others); name != "" {
			return candidates{}, fmt.Errorf("this host has VMs of the provider %q, so it is configured already as %s: give the address of another", request.ProviderID, name)
		}
		here[request.ProviderID] = true
	}
	if builders := slices.Sorted(maps.Keys(here)); len(builders) > 0 {
		return candidates{possible: builders, likely: builders}, nil
	}
	var c candidates
	for _, id := range slices.Sorted(maps.Keys(omni.Providers)) {
		if hostOf(id, others) != "" {
			continue
		}
		c.possible = append(c.possible, id)
		if !elsewhere[id] {
			c.likely = append(c.likely, id)
		}
	}
	switch {
	case len(c.possible) == 0 && len(others) > 0 && len(omni.Providers) > 0:
		return c, errors.New("each of Omni's providers has its host already: first start one for this host, with a PROVIDER_ID of its own")
	case len(c.likely) == 0:
		c.likely = slices.Clone(c.possible)
	}
	isNamedAfterKind := func(id string) bool { return strings.Contains(id, kind.HostName) || strings.Contains(id, kind.Key) }
	if i := slices.IndexFunc(c.likely, isNamedAfterKind); i > 0 {
		c.likely[0], c.likely[i] = c.likely[i], c.likely[0]
	}
	return c, nil
}

// likelyPools finds the pool in which the provider has put disks whose class names no pool.
// Without such disks, it takes the pools that hold any of its machines' disks.
func likelyPools(host model.HostView, omni model.OmniView, provider string) (c candidates) {
	byDefault, byName := map[string]bool{}, map[string]bool{}
	for _, request := range omni.Requests {
		vm := vmOf(request, host)
		if vm == nil || request.ProviderID != provider || len(request.Shape.Disks) == 0 {
			continue
		}
		for _, zvol := range vm.Zvols {
			// The root disk is named after its request.
			if pool, _, _ := strings.Cut(zvol, "/"); strings.HasSuffix(zvol, "/"+request.ID) {
				byName[pool] = true
				byDefault[pool] = byDefault[pool] || request.Shape.Disks[0].Pool == ""
			}
		}
	}
	for _, pool := range host.Pools {
		c.possible = append(c.possible, pool.Name)
	}
	among := func(pools map[string]bool) []string {
		return slices.DeleteFunc(slices.Clone(c.possible), func(pool string) bool { return !pools[pool] })
	}
	if c.likely = among(byDefault); len(c.likely) == 0 {
		c.likely = among(byName)
	}
	if len(c.likely) == 0 {
		c.likely = c.possible
	}
	return c
}
