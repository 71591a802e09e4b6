package userfile_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/userfile"
)

type group struct {
	Name   string            `yaml:"name"`
	Max    int32             `yaml:"max"`
	Labels map[string]string `yaml:"labels"`
}

type settings struct {
	TokenFile string             `yaml:"tokenFile"`
	Wait      *userfile.Duration `yaml:"wait"`
	Size      userfile.Size      `yaml:"size"`
	Ratio     float64            `yaml:"ratio"`
	On        bool               `yaml:"on"`
	Tags      []string           `yaml:"tags"`
	Groups    []group            `yaml:"groups"`
	Notes     userfile.Ignored   `yaml:"notes"`
}

func TestLoad(t *testing.T) {
	path := write(t, `---
# only a comment
---
TOKENFILE: a.token
wait: 1m30s
size: 4Gi
ratio: "1.5"
on: Yes
tags: no
notes: {any: [thing]}
groups:
  - &base {name: 1e3, max: 010, labels: {Role: a, role: b}}
  - <<: *base
    Name: second
---
`)
	var got settings
	doc, err := userfile.Load(path, &got)
	require.NoError(t, err)
	labels := map[string]string{"Role": "a", "role": "b"}
	assert.Equal(t, settings{
		TokenFile: "a.token", Wait: new(userfile.Duration(90 * time.Second)), Size: 4 << 30, Ratio: 1.5, On: true, Tags: []string{"no"},
		Groups: []group{{"1e3", 10, labels}, {"second", 10, labels}},
	}, got)

	assert.EqualError(t, doc.Errorf("groups[1].name", "is %s", "bad"), path+":14: groups[1].name: is bad")
	assert.Equal(t, path+":13", doc.Position("groups[1].absent.key"))
	assert.Equal(t, filepath.Join(filepath.Dir(path), "a.token"), doc.Resolve("a.token"))
	assert.Equal(t, "/etc/a.token", doc.Resolve("/etc/a.token"))
	t.Setenv("HOME", "/home/someone")
	assert.Equal(t, "/home/someone/a.token", doc.Resolve("~/a.token"))
}

func TestLoadNamesLineAndFix(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("notes:\n  - &a0 [x, x]\n")
	for i := range 20 {
		fmt.Fprintf(&bomb, "  - &a%d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	for text, want := range map[string]string{
		"on: true\ngroups:\n  - namo: a":   `f.yaml:3: groups[0]: unknown key "namo": the nearest known key is "name"`,
		"token: hunter2":                   `nearest known key is "tokenFile"`,
		"token_file: a":                    `nearest known key is "tokenFile"`,
		"max: 3":                           `indent it under "groups"`,
		"{tokenFile:hunter2}":              `"tokenFile" needs a colon and a space`,
		"size: 1Gi\nSIZE: 2Gi":             `f.yaml:2: "SIZE" is given twice, first in line 1`,
		"size: 4GB":                        `f.yaml:1: size: "4GB" could mean two sizes`,
		"wait: 30":                         "such as 30s",
		"wait: -1s":                        "not a length of time",
		"ratio: .nan":                      "needs a number",
		"ratio: Inf":                       "needs a number",
		"on: hunter2":                      "needs true or false",
		"groups: [{max: 1.5}]":             "needs a whole number",
		"groups: [{max: 9999999999}]":      "out of range",
		"groups:\n  -\n":                   "f.yaml:2: groups[0]: the entry is empty",
		"tokenFile: [a]":                   "needs a single value, not a list",
		"hunter2":                          "key: value",
		"groups:\n\t- name: a":             "f.yaml:2: this line is indented with a tab",
		"groups:\n\u00a0\u00a0name: a":     "no-break space",
		"on: true\ntags: [a":               "not valid YAML",
		"on: true\nratio: 1: 2":            "f.yaml is not valid YAML (yaml: line 2:",
		"notes: &a x\nratio: *a":           "f.yaml:2: ratio: needs a number",
		"{{ name }}: a":                    "left unfilled",
		"```yaml\non: true\n```":           "f.yaml:1: this line is a Markdown fence",
		"// note\n{\n\"on\": true}":        "f.yaml:1: a comment must start with #",
		"size:\u00a01Gi\non: true":         "f.yaml:1: this line has a no-break space",
		"size:\u00a01Gi":                   "it has a no-break space",
		"# nothing\n":                      "is empty",
		"on: true\n---\nratio: 1":          "f.yaml:3: a second document",
		"\"\\e[2J\": 1":                    `unknown key "?[2J"`,
		"notes: &a [*a]":                   "an alias contains itself",
		bomb.String():                      "once aliases are expanded",
		strings.Repeat("- ", 40) + "x":     "nested more than 32",
		strings.Repeat("[", 1_000_000):     "not valid YAML",
		"groups: [{labels: {a: 1, a: 2}}]": "given twice",
	} {
		_, err := userfile.Load(write(t, text), new(settings))
		if assert.ErrorContains(t, err, want, "%.60q", text) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestLoadAllReadsARunOfJSONValues(t *testing.T) {
	path := write(t, "\n{\n\t\"name\": \"a\"\n}\n[{\"name\": \"b\"},\n{\"name\": \"c\", \"x\": 1}]{\"name\":\"d\"}\n")
	docs, err := userfile.LoadAll(path)
	require.NoError(t, err)
	var names, warnings []string
	for _, doc := range docs {
		for _, item := range doc.Items() {
			var g group
			unknown, err := item.DecodeKnown(&g)
			require.NoError(t, err)
			names, warnings = append(names, g.Name), append(warnings, unknown...)
		}
	}
	assert.Equal(t, []string{"a", "b", "c", "d"}, names)
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], `f.yaml:6: unknown key "x"`)
}

func TestJSONEscapes(t *testing.T) {
	var g group
	_, err := userfile.Load(write(t, `{"name": "\u00e9\ud83d\uDE00\/\\ud83d\\ude00"}`), &g)
	require.NoError(t, err)
	assert.Equal(t, `é😀/\ud83d\ude00`, g.Name)
}

func TestMergeKeys(t *testing.T) {
	for text, want := range map[string]group{
		"<<: {name: a, max: 1}\nNAME: b":              {Name: "b", Max: 1},
		"<<: [{Name: a}, {name: b, max: 2}]":          {Name: "a", Max: 2},
		"<<: {name: a}\n<<: {name: b, max: 2}":        {Name: "a", Max: 2},
		"<<: {<<: {max: 1, name: a}, max: 2}":         {Name: "a", Max: 2},
		"<<: {max: many}\nmax: 3":                     {Max: 3},
		"<<: {labels: [a]}\nLABELS: {}":               {Labels: map[string]string{}},
		"<<: {max: 1}\nmax:":                          {},
		"labels: {<<: {1: a, b: c, B: d}, 1: e, B: }": {Labels: map[string]string{"1": "e", "b": "c", "B": ""}},
	} {
		var got group
		_, err := userfile.Load(write(t, text), &got)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestInlineStructOfPointers(t *testing.T) {
	type platforms struct {
		TrueNAS  *group `yaml:"truenas"`
		Declared *group `yaml:"declared"`
	}
	type host struct {
		ID        string `yaml:"id"`
		platforms `yaml:",inline"`
	}
	var got host
	path := write(t, "id: a\ndeclared:\nTrueNAS:\n  Max: '3'")
	doc, err := userfile.Load(path, &got)
	require.NoError(t, err)
	assert.Equal(t, host{ID: "a", platforms: platforms{TrueNAS: &group{Max: 3}}}, got)
	assert.Equal(t, path+":4", doc.Position("truenas.max"))

	for text, want := range map[string]string{
		"trunas: {}":          `the nearest known key is "truenas" (known here: id, truenas, declared)`,
		"max: 3":              `indent it under "truenas"`,
		"declared: {nome: a}": `declared: unknown key "nome": the nearest known key is "name"`,
	} {
		_, err := userfile.Load(write(t, text), new(host))
		assert.ErrorContains(t, err, want)
	}
}

func TestEachRepeatedKeyCanBeToldByItsError(t *testing.T) {
	_, err := userfile.Load(write(t, "name: a\nname: b\nmax: 1\nmax: 2\nlabels: {}"), new(group))
	assert.ErrorIs(t, err, userfile.RepeatedKeyError{Key: "max"})
	assert.NotErrorIs(t, err, userfile.RepeatedKeyError{Key: "labels"})
}
