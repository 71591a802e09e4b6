package config

import (
	"slices"
	"strings"

	"github.com/headroom-oracle/headroom/internal/userfile"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// reclaim reads a list of reasons, or one of the words all, true and false.
func (l *loader) reclaim(at string, words []string) (reclaim model.Reclaim) {
	if len(words) == 1 {
		switch isOn, err := userfile.ParseBool(words[0]); {
		case err == nil && isOn:
			return model.ReclaimTrue()
		case err == nil:
			return model.Reclaim{}
		}
	}
	named := map[model.Reason]bool{}
	for _, word := range words {
		reason := model.Reason(strings.ToLower(word))
		if reason != "all" && !slices.Contains(model.Reasons(), reason) {
			l.fail(at, "%.40q is no reason to give way: list some of [guarantee, limit, host, priority], or write all, true or false", word)
		}
		named[reason] = true
	}
	for _, reason := range model.Reasons() {
		if named[reason] || named["all"] {
			reclaim.Reasons = append(reclaim.Reasons, reason)
		}
	}
	return reclaim
}
