package setup

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAppendHostOnlyInsertsLines(t *testing.T) {
	const entry = "  - name: new\n    cpu: {}\n"
	// Each file has a mark, with the indentation of its dashes, where the entry belongs.
	for _, file := range []string{
		"hosts:\n  - name: a\n  HERE\n\n# Omni\nomni: {}\n",
		"HOSTS:\n- name: a\n  # cpu: {}\nHERE\nomni: {}\n",
		"---\nmaxAge: 1m\nhosts: &all # mine\n    # first\n    - {name: a}\n    -\n      name: b\n    HERE\n...\n",
	} {
		before, after, _ := strings.Cut(file, "HERE\n")
		head := strings.TrimRight(before, " ")
		got, err := appendHost(head+after, entry)
		require.NoError(t, err, file)
		assert.Equal(t, before+"- name: new\n"+before[len(head):]+"  cpu: {}\n"+after, got)
	}
	got, err := appendHost("hosts:\n  - name: a", entry)
	require.NoError(t, err)
	assert.Equal(t, "hosts:\n  - name: a\n"+entry, got)
}

func TestAppendHostRefusesOtherForms(t *testing.T) {
	for _, file := range []string{"", "hosts: [{name: a}]", "hosts: {name: a}", `{"hosts": [{"name": "a"}]}`, "<<: {hosts: [{name: a}]}"} {
		_, err := appendHost(file, "  - name: new\n")
		assert.ErrorContains(t, err, "add the host by hand", file)
	}
}
