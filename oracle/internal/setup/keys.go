package setup

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/userfile"
)

// patience bounds each call to Omni or a host.
const patience = 30 * time.Second

// account says how to make and give the key for one role.
type account struct{ name, variable, flag, user string }

var accounts = map[omniconn.Role]account{
	omniconn.Reader:   {name: "headroom", variable: readerKey, flag: "--omni-key-file", user: "the oracle"},
	omniconn.Operator: {name: "headroom-adapter", variable: operatorKey, flag: "--omni-operator-key-file", user: "the adapter"},
}

func howToMake(role omniconn.Role) string {
	return fmt.Sprintf("omnictl serviceaccount create %s --use-user-role=false --role %s", accounts[role].name, role)
}

// errBadKey marks a mistake that another key can mend.
var errBadKey = errors.New("this key will not do")

// omniKey returns the key that was given for a role, or asks for one. Omni has confirmed its role.
func (j *job) omniKey(ctx context.Context, role omniconn.Role) (string, error) {
	a := accounts[role]
	if j.has(a.variable) {
		key, err := j.givenKey(a.variable)
		if err == nil {
			err = j.checkRole(ctx, key, role)
		}
		if mistake, isWrong := errors.AsType[*omniconn.SettingError](err); isWrong && mistake.Setting == omniconn.SettingEndpoint {
			return "", fmt.Errorf("--omni: %w", mistake)
		}
		if err != nil {
			return "", fmt.Errorf("%s: %w", a.flag, err)
		}
		return key, nil
	}
	if j.Person == nil {
		return "", cli.Usagef("%s is missing: give a file with the key that `%s` prints", a.flag, howToMake(role))
	}
	return j.askForOmniKey(ctx, role)
}

// askForOmniKey asks until Omni accepts a key, since leaving would lose the answers so far.
func (j *job) askForOmniKey(ctx context.Context, role omniconn.Role) (string, error) {
	a := accounts[role]
	j.Person.Say(fmt.Sprintf("Make a key for %s, and paste what follows %s=:\n  %s", a.user, readerKey, howToMake(role)))
	for {
		if err := j.askSecret(a.variable, fmt.Sprintf("The %s's key", role)); err != nil {
			return "", err
		}
		key := omniconn.BareKey(j.answers[a.variable])
		err := j.checkRole(ctx, key, role)
		if err == nil || ctx.Err() != nil {
			return key, err
		}
		j.Person.Say(cli.Printable(err.Error()))
		switch {
		case errors.Is(err, errBadKey):
			delete(j.answers, a.variable)
		case j.wasAsked(omniEndpoint):
			if err := j.askForEndpoint(); err != nil {
				return "", err
			}
		}
	}
}

func (j *job) givenKey(variable string) (string, error) {
	if path := j.variable(variable + "_FILE"); path != "" {
		text, err := userfile.ReadSecret(path)
		return omniconn.BareKey(text), err
	}
	return omniconn.BareKey(strings.TrimSpace(j.variable(variable))), nil
}

// checkRole keeps a key that can write away from the oracle, and one that cannot away from the adapter.
func (j *job) checkRole(ctx context.Context, key string, wanted omniconn.Role) error {
	// A value that is no boolean is reported when the configuration is loaded.
	insecure, _ := userfile.ParseBool(j.variable("OMNI_INSECURE_SKIP_VERIFY"))
	cfg := omniconn.Config{Endpoint: j.variable(omniEndpoint), ServiceAccountKey: key, InsecureSkipVerify: insecure}
	switch mistake, isWrong := errors.AsType[*omniconn.SettingError](cfg.Validate()); {
	case !isWrong:
	case mistake.Setting == omniconn.SettingKey:
		return fmt.Errorf("%w: %w", errBadKey, mistake)
	default:
		return mistake
	}
	conn, err := omniconn.Dial(cfg, wanted)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	switch role, err := conn.Role(ctx); {
	case err != nil:
		return err
	case role == "Admin" && wanted == omniconn.Operator:
		j.warn("omni", "the adapter's key has the Admin role, which is more than it needs: use `%s`", howToMake(wanted))
	case role != wanted:
		return fmt.Errorf("%w: it has the role %s, and %s must have %s: make one with `%s`", errBadKey, role, accounts[wanted].user, wanted, howToMake(wanted))
	}
	return nil
}
