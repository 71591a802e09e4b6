package oracle

import (
	"context"

	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/doctor"
	"github.com/headroom-oracle/headroom/oracle/internal/hypervisors"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
	"github.com/headroom-oracle/headroom/oracle/internal/setup"
	"github.com/headroom-oracle/headroom/oracle/internal/source"
)

// Finding is the result of one of Doctor's checks.
type Finding = model.Finding

// Problem is the level of a finding that keeps something from working.
const Problem = model.LevelProblem

// These are for Doctor's questions to the running oracle.
type (
	// Listener is what a configuration says about reaching its oracle.
	Listener = doctor.Listener
	// Running is what that oracle says.
	Running = doctor.Running
)

// Doctor checks a configuration against its sources, and then the oracle that runs with it. The error is for one that cannot be loaded.
func Doctor(ctx context.Context, file string, getenv func(string) string, ask doctor.AskOracle) ([]Finding, error) {
	cfg, err := config.Load(file, getenv)
	if err != nil {
		return nil, err
	}
	return doctor.Check(ctx, cfg, ask), nil
}

// These describe a run of `headroom init`.
type (
	// SetupRequest says what to set up.
	SetupRequest = setup.Request
	// SetupResult is what to tell the user afterwards.
	SetupResult = setup.Result
)

// HostGuide has the words for setting up a kind of host other than TrueNAS.
type HostGuide = source.Guide

// HostGuides lists the kinds that Init can set up beside TrueNAS.
func HostGuides() []HostGuide { return hypervisors.Guides() }

// Init reads a site, and writes a folder from which Headroom runs.
func Init(ctx context.Context, request SetupRequest) (SetupResult, error) {
	return setup.Init(ctx, request)
}

// AddHost adds a host to a folder that Init wrote.
func AddHost(ctx context.Context, request SetupRequest) (SetupResult, error) {
	return setup.AddHost(ctx, request)
}
