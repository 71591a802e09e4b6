package config_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/oracle/internal/config"
	"github.com/headroom-oracle/headroom/oracle/internal/explain"
	"github.com/headroom-oracle/headroom/oracle/internal/hypervisors"
	"github.com/headroom-oracle/headroom/oracle/internal/ledger"
	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

func TestShiftsAsPeopleWriteThem(t *testing.T) {
	cfg, err := newFolder(t).load(oneHost+`timezone: Europe/Berlin
clusters:
  dev: {shifts: [{days: [Monday, TUE], from: 8:00, to: 24:00, limit: {}}, {days: wed, from: 00:00, to: "00:00", warm: {a: 1}}]}
freezes: [{host: nas, until: 2027-01-31 18:00}]`, nil)
	require.NoError(t, err)
	assert.Equal(t, []model.Shift{
		{Window: model.Window{Days: [7]bool{time.Monday: true, time.Tuesday: true}, From: 8 * time.Hour, To: 24 * time.Hour}, Terms: model.Terms{Limit: map[string]int{}}},
		{Window: model.Window{Days: [7]bool{time.Wednesday: true}}, Terms: model.Terms{Warm: map[string]int{"a": 1}}},
	}, cfg.Ledger.Clusters["dev"].Shifts)
	assert.Equal(t, "2027-01-31 17:00:00", cfg.Ledger.Freezes[0].Until.UTC().Format(time.DateTime))
}

func TestMistakesInPolicyAreNamed(t *testing.T) {
	f := newFolder(t)
	shifts := func(list string) string {
		return "timezone: UTC\nclusters: {dev: {limit: {a: 5}, shifts: [" + list + "]}}"
	}
	for text, want := range map[string]string{
		"timezone: Berlin": "is no time zone", "lead: 13h": "too long", "rateLimit: 1": "too low",
		"clusters: {dev: {guarantee: {a: -1}}}":                                                                 "clusters.dev.guarantee.a: -1 is out of range",
		"clusters: {dev: {shifts: [{from: 1:00, to: 2:00, warm: {a: 1}}]}}":                                     "need a timezone",
		shifts("{from: 10pm, to: 6:00, warm: {a: 1}}"):                                                          "no time of day",
		shifts("{from: 1:00, warm: {a: 1}}"):                                                                    "needs from and to",
		shifts("{days: [mon-fri], from: 1:00, to: 2:00, warm: {a: 1}}"):                                         "is no day",
		shifts("{from: 1:00, to: 2:00}"):                                                                        "changes nothing",
		shifts("{from: 1:00, to: 2:00, guarantee: {a: 6}}"):                                                     "is limited to 5",
		shifts("{days: [sat], from: 22:00, to: 2:00, warm: {}}, {days: [sun], from: 1:00, to: 3:00, warm: {}}"): "overlaps shifts[0]",
		"freezes: [{host: attic}]":                                                                              "there is no host", "freezes: [{cluster: a, until: 01/02/2027}]": "is no date",
		"notifications: [{name: a, url: 'https://example.com/hunter2'}]": "secretFile: is missing",
		"pageURL: nas.lan:7480":                                                                     "write it like https://nas.lan:7480",
		"pageURL: 'https://ops:hunter2@nas.lan'":                                                    "leave out the user",
		"notifications: [{name: a, url: 'slack://hunter2@x'}]":                                      "notifications[0].url",
		"notifications: [{name: a, url: 'ntfy://example.com/a', events: [x]}]":                      "no kind of event",
		"  - {name: b, providerID: b, declared: {cores: 1, memory: 1Gi, disk: 1Gi, provider: xen}}": "kubevirt, libvirt, nutanix, proxmox, vsphere",
	} {
		_, err := f.load(oneHost+text, nil)
		require.ErrorContains(t, err, want, text)
		assert.NotContains(t, err.Error(), secretMark)
	}
}

func FuzzConfig(f *testing.F) {
	f.Add(oneHost + "timezone: UTC\nclusters: {dev: {limit: {a: 5}, shifts: [{days: [mon], from: 1:00, to: 2:00, guarantee: {a: 1}}]}}\nfreezes: [{host: nas, until: 2027-01-01}]")
	f.Add("omni: {}\nhosts: [{providerID: p, memory: {arcFloor: 10%}, declared: {cores: 1, memory: 1Gi, disk: 1Ti, fields: {cpus: [a], memory: b}}}]")
	f.Add("\ufeff{\"hosts\": [{\"cpu\": {\"ratio\": 1e3}}]}")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "classfiles") {
			return // It would name files that are not the test's.
		}
		cfg, err := config.LoadWithoutSecrets(folder{t: t, dir: dir}.write("headroom.yaml", text))
		if err != nil {
			require.Contains(t, err.Error(), "headroom.yaml")
			return
		}
		state := ledger.New(cfg.Ledger, hypervisors.Platform, time.Time{}, nil).State
		require.NotEmpty(t, explain.Forecast(state, time.Unix(1.8e9, 0)).Periods)
	})
}
