package roster

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/headroom-oracle/headroom/internal/credential"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

const maxCredentials = 16

var (
	plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$`)
	// label matches what may be a metric's label.
	label = regexp.MustCompile(`^[ -~]{0,128}$`)
)

// Checked returns the report with its long texts cut, or a *model.Refusal.
func (r Report) Checked(cluster string) (Report, error) {
	switch {
	case !plainName.MatchString(cluster):
		return r, model.Refuse(model.CodeInvalid, "cluster %.80q is not a usable name: give the cluster's name in Omni", cluster)
	case !label.MatchString(r.Kind) || !label.MatchString(r.Version):
		return r, model.Refuse(model.CodeInvalid, "kind and version must each be at most 128 printable ASCII characters: shorten them")
	case len(r.Credentials) > maxCredentials:
		return r, model.Refuse(model.CodeInvalid, "%d credentials are given: report at most %d", len(r.Credentials), maxCredentials)
	}
	r.Trouble, r.Credentials = cut(r.Trouble), slices.Clone(r.Credentials)
	for i, c := range r.Credentials {
		isRepeat := slices.ContainsFunc(r.Credentials[:i], func(other credential.Status) bool { return other.Name == c.Name })
		if c.Name == "" || !label.MatchString(c.Name) || isRepeat {
			return r, model.Refuse(model.CodeInvalid, "credential %.80q: give each a name of its own, in at most 128 printable ASCII characters", c.Name)
		}
		r.Credentials[i].Advice, r.Credentials[i].Refused = cut(c.Advice), cut(c.Refused)
	}
	return r, nil
}

func cut(text string) string { return fmt.Sprintf("%.700s", text) }
