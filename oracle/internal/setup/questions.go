package setup

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"strings"

	"github.com/headroom-oracle/headroom/internal/cli"
	"github.com/headroom-oracle/headroom/internal/omniconn"
	"github.com/headroom-oracle/headroom/internal/userfile"
)

// The variables that a question can stand in for.
const (
	omniEndpoint = "OMNI_ENDPOINT"
	readerKey    = "OMNI_SERVICE_ACCOUNT_KEY"
	operatorKey  = "OMNI_OPERATOR_KEY"
)

// Person answers questions.
type Person interface {
	Say(text string)
	// Line gives the suggested answer for an empty one.
	Line(label, suggested string) (string, error)
	// Secret does not show the answer.
	Secret(label string) (string, error)
}

func (j *job) variable(name string) string {
	if answer, answered := j.answers[name]; answered {
		return answer
	}
	return j.Getenv(name)
}

// hostVariable hides the variables for Omni.
func (j *job) hostVariable(name string) string {
	if strings.HasPrefix(name, "OMNI_") {
		return ""
	}
	return j.variable(name)
}

func (j *job) has(variable string) bool {
	return j.variable(variable) != "" || j.variable(variable+"_FILE") != ""
}

func (j *job) confirm(label, suggested string) (bool, error) {
	for {
		answer, err := j.Person.Line(label+" (yes or no)", suggested)
		if err != nil {
			return false, err
		}
		switch strings.ToLower(answer) {
		case "y", "yes":
			return true, nil
		case "n", "no":
			return false, nil
		}
	}
}

func (j *job) wasAsked(variable string) bool { return j.answers[variable] != "" }

// askLine asks until there is an answer. It suggests the earlier one, if there is any.
func (j *job) askLine(variable, label, suggested string) error {
	for {
		answer, err := j.Person.Line(label, cmp.Or(j.answers[variable], suggested))
		if err != nil || answer != "" {
			j.answers[variable] = answer
			return err
		}
	}
}

// askSecret asks until there is an answer. An empty one keeps the earlier one, if there is any.
func (j *job) askSecret(variable, label string) error {
	if j.wasAsked(variable) {
		label += ", or Enter for the same"
	}
	for {
		answer, err := j.Person.Secret(label)
		j.answers[variable] = cmp.Or(answer, j.answers[variable])
		if err != nil || j.wasAsked(variable) {
			return err
		}
	}
}

func (j *job) askForApp() (bool, error) {
	j.Person.Say("Headroom can run as one TrueNAS app that scales every cluster which you annotate. That takes an Omni key with the Operator role.\n" +
		"Otherwise, this writes only the oracle's configuration.")
	return j.confirm("Write the app?", "yes")
}

// completeHost asks for what is needed to read the host.
func (j *job) completeHost() error {
	kind := j.kind
	if file := j.variable(kind.secret + "_FILE"); file != "" {
		if _, err := userfile.ReadSecret(file); err != nil {
			return fmt.Errorf("%s: %w", kind.secretFlag, err)
		}
	}
	if j.Person == nil {
		switch {
		case !j.has(kind.address):
			return cli.Usagef("--truenas is missing: give the NAS's address, and its key with --truenas-key-file; --help lists the other kinds of host")
		case !j.has(kind.secret):
			return cli.Usagef("%s is missing: give %s", kind.secretFlag, kind.needsSecret)
		}
		return nil
	}
	// Any other kind of host is chosen by giving its address.
	if !j.has(kind.address) {
		if err := j.askForNAS(); err != nil {
			return err
		}
	}
	if j.has(kind.secret) {
		return nil
	}
	j.Person.Say(kind.HowToLogIn)
	return j.askSecret(kind.secret, kind.secretLabel())
}

func (j *job) askForNAS() error {
	explanation, suggested := "Give the address of TrueNAS's web interface, such as nas.lan.", ""
	if _, err := exec.LookPath("midclt"); err == nil && !j.isAdding {
		explanation = "This computer is a TrueNAS. Its own address needs no certificate, so nothing breaks when TrueNAS renews that.\n" +
			"If its web interface redirects to HTTPS, or listens only on some addresses, give its name instead."
		suggested = "http://127.0.0.1"
	}
	j.Person.Say(explanation)
	return j.askLine(trueNAS.address, trueNAS.addressLabel(), suggested)
}

// correctHost repeats those questions about the host that were asked.
func (j *job) correctHost() error {
	if j.wasAsked(j.kind.address) {
		if err := j.askLine(j.kind.address, j.kind.addressLabel(), ""); err != nil {
			return err
		}
	}
	if j.wasAsked(j.kind.secret) {
		return j.askSecret(j.kind.secret, j.kind.secretLabel())
	}
	return nil
}

// offerOmni asks for Omni, which the oracle can do without.
func (j *job) offerOmni(ctx context.Context) (err error) {
	if j.Person == nil {
		return nil
	}
	if !j.has(omniEndpoint) {
		j.Person.Say("Give Omni's URL, such as https://omni.lan, or nothing to do without Omni.")
		if j.answers[omniEndpoint], err = j.Person.Line("Omni's URL", ""); err != nil {
			return err
		}
	}
	if j.has(omniEndpoint) {
		_, err = j.omniKey(ctx, omniconn.Reader)
	}
	return err
}

// completeEndpoint asks for Omni's URL, which the app needs.
func (j *job) completeEndpoint() error {
	if j.Person == nil && !j.has(omniEndpoint) {
		return cli.Usagef("--omni is missing: give Omni's URL, and the Reader's key with --omni-key-file")
	}
	if j.has(omniEndpoint) {
		return nil
	}
	j.Person.Say("Give Omni's URL, such as https://omni.lan.")
	return j.askForEndpoint()
}

func (j *job) askForEndpoint() error { return j.askLine(omniEndpoint, "Omni's URL", "") }

// askToTrust offers to pin a certificate that nobody vouches for.
func (j *job) askToTrust(fingerprint string) (bool, error) {
	j.Person.Say(fmt.Sprintf("No known authority vouches for %s's certificate, so the key has not been sent. Its SHA-256 fingerprint is\n  %s\nTo compare, %s",
		j.kind.Product, fingerprint, j.kind.HowToCompare))
	return j.confirm("Trust this certificate?", "no")
}
