package oracle

import (
	"context"

	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/doctor"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// Finding is the result of one of Doctor's checks.
type Finding = model.Finding

// Problem is the level of a finding that keeps something from working.
const Problem = model.LevelProblem

// Doctor checks a configuration against its sources. The error is for one that cannot be loaded.
func Doctor(ctx context.Context, file string, getenv func(string) string) ([]Finding, error) {
	cfg, err := config.Load(file, getenv)
	if err != nil {
		return nil, err
	}
	return doctor.Check(ctx, cfg), nil
}

// Suggest reads the sources that the variables name, and returns the files of a configuration for them, and any warnings.
func Suggest(ctx context.Context, getenv func(string) string) (map[string][]byte, []Finding, error) {
	cfg, err := config.Load("", getenv)
	if err != nil {
		return nil, nil, err
	}
	return doctor.Suggest(ctx, cfg)
}
