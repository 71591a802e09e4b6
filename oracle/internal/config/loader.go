package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/headroom-oracle/headroom/internal/userfile"
)

const maxMistakes = 20

var plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$`)

// loader collects mistakes, and knows where each setting came from.
type loader struct {
	// doc is nil without a file.
	doc    *userfile.Document
	getenv func(string) string
	// variables maps a setting to the variable that gave it.
	variables map[string]string
	mistakes  []error
	files     map[string]string
	addresses firstUses
	// withoutSecrets says that only the ledger's settings are wanted.
	withoutSecrets bool
}

func (l *loader) fail(setting, format string, args ...any) {
	if len(l.mistakes) == maxMistakes {
		return
	}
	err := fmt.Errorf(format, args...)
	switch variable := l.variables[setting]; {
	case variable != "":
		err = fmt.Errorf("%s: %w", variable, err)
	case l.doc != nil:
		err = l.doc.Errorf(setting, "%w", err)
	}
	l.mistakes = append(l.mistakes, err)
}

// resolve also notes the file, so that a change to it is noticed.
func (l *loader) resolve(path string) string {
	if l.doc != nil {
		path = l.doc.Resolve(path)
	}
	l.noteFile(path)
	return path
}

// noteFile must come before the file is read. A change in between is then seen as one, and never missed.
func (l *loader) noteFile(path string) {
	if l.files == nil {
		l.files = map[string]string{}
	}
	if _, noted := l.files[path]; !noted {
		l.files[path] = userfile.State(path)
	}
}

// variable drops the quotes that `docker run --env-file` leaves around a value.
func (l *loader) variable(name string) string {
	value := strings.TrimSpace(l.getenv(name))
	for _, quote := range []string{`"`, `'`} {
		if len(value) >= 2 && strings.HasPrefix(value, quote) && strings.HasSuffix(value, quote) {
			return value[1 : len(value)-1]
		}
	}
	return value
}

// orVariable returns what the file gave, or else the variable.
func (l *loader) orVariable(setting, given, variable string) string {
	if given != "" {
		return given
	}
	value := l.variable(variable)
	if value != "" {
		l.variables[setting] = variable
	}
	return value
}

func (l *loader) hasSecretVariable(variable string) bool {
	return l.variable(variable) != "" || l.variable(variable+"_FILE") != ""
}

// secret reads the file at path or, without one, a variable or the file that
// its _FILE twin names. variable may be empty. If not ok, it has reported why.
func (l *loader) secret(setting, path, variable string) (secret string, ok bool) {
	var err error
	switch {
	case path != "":
		secret, err = userfile.ReadSecret(l.resolve(path))
	case variable == "":
		err = errors.New("is missing: give the path of a file that holds the secret")
	default:
		secret, err = l.secretVariable(setting, variable)
	}
	if err != nil {
		l.fail(setting, "%w", err)
	}
	return secret, err == nil
}

func (l *loader) secretVariable(setting, variable string) (string, error) {
	value, path := l.orVariable(setting, "", variable), l.orVariable(setting, "", variable+"_FILE")
	switch {
	// The chart sets both forms for the store, since its image may be too old to read the file.
	case value != "" && path != "" && variable != storeVariable:
		return "", fmt.Errorf("%s is set too: unset one", variable)
	case path != "":
		l.noteFile(path)
		return userfile.ReadSecret(path)
	case value != "":
		return value, nil
	case l.doc == nil:
		return "", fmt.Errorf("%[1]s is not set: set it to the key, or %[1]s_FILE to a file that holds it", variable)
	}
	return "", fmt.Errorf("is missing: give the path of a file that holds the key, or set %s", variable)
}

func (l *loader) flag(setting, variable string) bool {
	text := l.orVariable(setting, "", variable)
	if text == "" {
		return false
	}
	value, err := userfile.ParseBool(text)
	if err != nil {
		l.fail(setting, "%w", err)
	}
	return value
}

// name checks a name that will appear in URLs, logs and metrics.
func (l *loader) name(setting, name string) {
	switch {
	case name == "":
		l.fail(setting, "is missing: give a short name")
	case !plainName.MatchString(name):
		l.fail(setting, "%.40q is not a usable name: use up to 128 letters, digits and . _ -, starting with a letter or digit", name)
	}
}

// firstUses remembers which setting first had each value.
type firstUses map[string]string

// unique reports a value that an earlier setting has, without quoting it.
func (l *loader) unique(seen firstUses, setting, value, fix string) {
	if first, repeated := seen[value]; repeated {
		l.fail(setting, "is the same as %s (%s): %s", first, l.doc.Position(first), fix)
	} else if value != "" {
		seen[value] = setting
	}
}

// IsPlainName says whether the file can name a cluster or token so, with a short prefix.
func IsPlainName(name string) bool { return plainName.MatchString(name) && len(name) <= 100 }
