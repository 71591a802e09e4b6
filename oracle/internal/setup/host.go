package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/prompt"
	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/doctor"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// untrusted is the error for a certificate that is neither pinned nor vouched for.
type untrusted interface {
	error
	Fingerprint() string
}

// sight reads the host and Omni. If that fails, the person may correct their answers, and so need not paste every key again.
func (j *job) sight(ctx context.Context, existing *config.Config) (config.Config, doctor.Sighting, error) {
	for {
		cfg, sighting, err := j.sightOnce(ctx, existing)
		canCorrect := j.wasAsked(j.kind.address) || j.wasAsked(j.kind.secret)
		hasLeft := ctx.Err() != nil || errors.Is(err, prompt.ErrAbandoned)
		if err == nil || !canCorrect || hasLeft {
			return cfg, sighting, err
		}
		j.Person.Say(cli.Printable(err.Error()) + "\nCorrect your answers, or press Ctrl-C to leave.")
		address := j.answers[j.kind.address]
		if err := j.correctHost(); err != nil {
			return cfg, sighting, err
		}
		// Another address has another certificate.
		if j.answers[j.kind.address] != address {
			delete(j.answers, j.kind.fingerprint())
		}
	}
}

// sightOnce offers to pin a certificate that is not trusted.
func (j *job) sightOnce(ctx context.Context, existing *config.Config) (config.Config, doctor.Sighting, error) {
	cfg, err := j.load(existing)
	if err != nil {
		return cfg, doctor.Sighting{}, err
	}
	sighting, err := doctor.Sight(ctx, cfg)
	certificate, isUntrusted := errors.AsType[untrusted](err)
	if !isUntrusted {
		return cfg, sighting, err
	}
	if j.Person == nil || j.has(j.kind.Variable("ca")) {
		return cfg, sighting, fmt.Errorf("%w. Give init the fingerprint with --fingerprint, or the CA with --%s-ca-file", err, j.kind.Key)
	}
	if trusts, askErr := j.askToTrust(certificate.Fingerprint()); !trusts {
		return cfg, sighting, cmp.Or(askErr, err)
	}
	j.answers[j.kind.fingerprint()] = certificate.Fingerprint()
	return j.sightOnce(ctx, existing)
}

// hostWishes say how to settle a host's names.
type hostWishes struct {
	// others are the hosts that the configuration has already.
	others []model.HostConfig
	// mayGuess takes the likeliest name, with a warning, where a name cannot be found out.
	mayGuess bool
	// newApps is the memory of what is about to be installed on the host.
	newApps model.Bytes
}

// suggest settles the host's names, and sizes its reserves.
func (j *job) suggest(s doctor.Sighting, wishes hostWishes) (host doctor.Suggestion, err error) {
	name, err := j.hostName(wishes.others)
	if err != nil {
		return host, err
	}
	providers, err := likelyProviders(s.View, s.Omni, wishes.others, j.kind)
	if err != nil {
		return host, err
	}
	provider, err := j.choose(setting{"PROVIDER_ID", "--provider-id", j.kind.ProviderID}, providers, wishes.mayGuess)
	if err != nil {
		return host, err
	}
	pool, err := j.choose(setting{"DEFAULT_POOL", "--pool", "default"}, likelyPools(s.View, s.Omni, provider), wishes.mayGuess)
	if err != nil {
		return host, err
	}
	host = s.Suggest(name, provider, pool, wishes.newApps)
	j.warnings = append(j.warnings, host.Warnings...)
	for _, id := range slices.Sorted(maps.Keys(s.Omni.Providers)) {
		if id != provider && hostOf(id, wishes.others) == "" {
			j.warn("omni", "no host is configured for its provider %q: if its VMs are on another host, run init again with --add-host", id)
		}
	}
	return host, nil
}

func (j *job) hostName(others []model.HostConfig) (string, error) {
	isTaken := func(name string) bool {
		return slices.ContainsFunc(others, func(h model.HostConfig) bool { return strings.EqualFold(h.Name, name) })
	}
	name := cmp.Or(j.HostName, j.kind.HostName)
	for n := 2; j.HostName == "" && isTaken(name); n++ {
		name = fmt.Sprint(j.kind.HostName, n)
	}
	switch {
	case !config.IsPlainName(name):
		return "", cli.Usagef("--name %.40q is not usable: use up to 100 letters, digits and . _ -, starting with a letter or digit", name)
	case isTaken(name):
		return "", cli.Usagef("--name %s is taken: give each host a name of its own", name)
	}
	return name, nil
}

// setting is one of the provider's variables, which the oracle must know too.
type setting struct{ variable, flag, fallback string }

// choose takes the value that was given if it can be right, or else the only likely one.
// A wrong one would charge machines to the wrong host or pool, so in doubt it asks or fails, unless it may guess.
func (j *job) choose(s setting, c candidates, mayGuess bool) (string, error) {
	given := strings.Trim(j.variable(s.variable), "\"' ")
	switch {
	case len(c.possible) == 0:
		return cmp.Or(given, s.fallback), nil
	case slices.Contains(c.possible, given):
		return given, nil
	case given != "" && !mayGuess:
		return "", fmt.Errorf("%s %.40q does not fit this host: give one of %s, or leave it out", s.flag, given, quoted(c.possible))
	case given == "" && len(c.likely) == 1:
		return c.likely[0], nil
	case mayGuess:
		guess := c.likely[max(slices.Index(c.likely, s.fallback), 0)]
		j.warn("host", "the provider's %s is taken to be %q: if it is another, correct that in %s", s.variable, guess, configName)
		return guess, nil
	case j.Person == nil:
		return "", fmt.Errorf("the %s of this host's provider may be any of %s: look in the provider's settings, and give it with %s",
			s.variable, quoted(c.likely), s.flag)
	}
	j.Person.Say(fmt.Sprintf("Look in the settings of this host's provider for its %s. It may be any of %s.", s.variable, quoted(c.likely)))
	for {
		if answer, err := j.Person.Line(s.variable, ""); err != nil || slices.Contains(c.possible, answer) {
			return answer, err
		}
	}
}

func quoted(names []string) string {
	var all []string
	for _, name := range names {
		all = append(all, fmt.Sprintf("%q", name))
	}
	return strings.Join(all, ", ")
}
