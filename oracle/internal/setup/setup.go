// Package setup is `headroom init`: it reads a site once, and writes a folder from which Headroom runs.
package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

const configName = "headroom.yaml"

// Request says what to set up.
type Request struct {
	Dir string
	// Getenv gives the variables that serve takes, and OMNI_OPERATOR_KEY.
	Getenv func(string) string
	// Person is nil outside a terminal.
	Person Person
	// HostName is the host's name in the configuration. It may be empty.
	HostName string
	// App matters only with an Operator key.
	App AppOptions
}

// Result is what to tell the user.
type Result struct {
	Warnings model.Findings
	// Steps says what was written, and what remains to be done.
	Steps string
}

// job is one run of init.
type job struct {
	Request
	kind hostKind
	// answers holds what the person has said, by the variable that it stands for.
	answers  map[string]string
	warnings model.Findings
	// isAdding says that the host is for a folder that exists.
	isAdding bool
}

func newJob(request Request) *job {
	return &job{Request: request, kind: kindOf(request.Getenv), answers: map[string]string{}}
}

func (j *job) warn(subject, format string, args ...any) {
	j.warnings.Add(model.LevelWarning, subject, format, args...)
}

// Init writes the folder of a TrueNAS app if it has an Operator key, and otherwise the oracle's files alone.
// It writes all of them or none, and overwrites nothing.
func Init(ctx context.Context, request Request) (Result, error) {
	j := newJob(request)
	if _, err := os.Stat(filepath.Join(j.Dir, oracleDir, configName)); err == nil {
		return Result{}, fmt.Errorf("%s is set up already: to add a host to it, give --add-host; to start afresh, name another directory", j.Dir)
	}
	// A command line that is complete for the oracle may be in a script, and so is asked for no Operator key.
	isComplete := j.has(j.kind.address) && j.has(j.kind.secret)
	wantsApp := j.has(operatorKey)
	if (wantsApp || j.App.IsGiven) && !j.kind.isTrueNAS() {
		return Result{}, cli.Usagef("the app runs on TrueNAS: write it for the NAS, and then add %s with --add-host; "+
			"or leave out the Operator key and the app's flags, for the oracle alone", j.kind.Product)
	}
	if !wantsApp && !isComplete && j.Person != nil && j.kind.isTrueNAS() {
		var err error
		if wantsApp, err = j.askForApp(); err != nil {
			return Result{}, err
		}
	}
	if wantsApp {
		return j.initApp(ctx)
	}
	if j.App.IsGiven {
		return Result{}, errors.New("the flags for the app's folder need --omni-operator-key-file: give that too, or leave them out")
	}
	if !isComplete {
		if err := j.completeHost(); err != nil {
			return Result{}, err
		}
		if err := j.offerOmni(ctx); err != nil {
			return Result{}, err
		}
	}
	return j.initOracle(ctx, isComplete)
}

// initOracle writes the oracle's files. With mayGuess, it asks for no name that it cannot find out.
func (j *job) initOracle(ctx context.Context, mayGuess bool) (Result, error) {
	cfg, sighting, err := j.sight(ctx, nil)
	if err != nil {
		return Result{}, err
	}
	host, err := j.suggest(sighting, hostWishes{mayGuess: mayGuess && j.kind.isTrueNAS()})
	if err != nil {
		return Result{}, err
	}
	var f folder
	layout := newOracleLayout(cfg, j.kind, host)
	layout.addFiles(&f, "")
	for cluster := range layout.Clusters {
		f.addSecret("scaler-"+cluster+".token", newToken())
	}
	if err := f.write(j.Dir, nil); err != nil {
		return Result{}, err
	}
	steps := render("oracle-steps", struct{ File, Token string }{filepath.Join(j.Dir, configName), filepath.Join(j.Dir, "admin.token")})
	return Result{j.warnings, steps}, nil
}

// load reads the variables and answers as serve would read variables. An existing configuration brings its own Omni.
func (j *job) load(existing *config.Config) (config.Config, error) {
	if existing == nil {
		return config.Load("", j.variable)
	}
	cfg, err := config.Load("", j.hostVariable)
	cfg.Omni = existing.Omni
	return cfg, err
}
