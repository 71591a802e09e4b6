package config

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/headroom-oracle/headroom/oracle/internal/history"
	"github.com/headroom-oracle/headroom/oracle/internal/notify"
)

const maxReceivers = 32

type notificationSection struct {
	Name       string   `yaml:"name"`
	URL        string   `yaml:"url"`
	URLFile    string   `yaml:"urlFile"`
	SecretFile string   `yaml:"secretFile"`
	Events     []string `yaml:"events"`
}

func (l *loader) receivers(sections []notificationSection, pageURL string) (receivers []notify.Receiver) {
	if len(sections) > maxReceivers {
		l.fail("notifications", "there are over %d receivers: list fewer", maxReceivers)
		return nil
	}
	names := firstUses{}
	for i, section := range sections {
		at := fmt.Sprintf("notifications[%d]", i)
		r := notify.Receiver{Name: section.Name, URL: section.URL, Kinds: l.kinds(at+".events", section.Events), PageURL: pageURL}
		l.name(at+".name", r.Name)
		l.unique(names, at+".name", r.Name, "give each receiver a name of its own")
		ok := (section.URL == "") != (section.URLFile == "")
		if !ok {
			l.fail(at, "needs either url, or urlFile for a URL that holds a secret")
		} else if section.URLFile != "" {
			r.URL, ok = l.secret(at+".urlFile", section.URLFile, "")
		}
		if err := r.Check(); ok && err != nil {
			l.fail(at+".url", "%w", err)
		}
		if r.IsWebhook() {
			r.Secret, _ = l.secret(at+".secretFile", section.SecretFile, "")
		} else if section.SecretFile != "" && ok {
			l.fail(at+".secretFile", "only a webhook is signed: leave it out")
		}
		receivers = append(receivers, r)
	}
	return receivers
}

// pageURL ends in a slash, since the page loads its files by relative paths.
func (l *loader) pageURL(given string) string {
	if given == "" {
		return ""
	}
	page, err := url.Parse(strings.TrimSpace(given))
	if err != nil || page.Scheme != "http" && page.Scheme != "https" || page.Host == "" {
		l.fail("pageURL", "this is no web address: write it like https://nas.lan:7480")
		return ""
	}
	if page.User != nil || page.RawQuery != "" || page.Fragment != "" {
		l.fail("pageURL", "every receiver gets this address: leave out the user, the query and what follows #")
		return ""
	}
	return strings.TrimSuffix(page.String(), "/") + "/"
}

func (l *loader) kinds(at string, names []string) (kinds []history.Kind) {
	if names == nil {
		return notify.DefaultKinds()
	}
	for _, name := range names {
		kind := history.Kind(strings.ToLower(name))
		if !slices.Contains(history.Kinds(), kind) {
			l.fail(at, "%.40q is no kind of event: use any of %v", name, history.Kinds())
		}
		kinds = append(kinds, kind)
	}
	return kinds
}
