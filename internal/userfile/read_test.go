package userfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/headroom-oracle/headroom/internal/userfile"
)

func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "f.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestReadGivesOneTextHoweverItWasSaved(t *testing.T) {
	const want = "a: é\nb: 2\n"
	forms := []string{want, "\ufeff" + want, "a: é\r\nb: 2\r\n", "a: é\rb: 2\r", "a: é\n\ufeffb: 2\n"}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		form, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String("a: é\r\nb: 2\r\n")
		require.NoError(t, err)
		forms = append(forms, form)
	}
	for _, form := range forms {
		got, err := userfile.Read(write(t, form))
		require.NoError(t, err)
		assert.Equal(t, want, got, "%q", form)
	}
}

func TestReadKeepsAReplacementCharacterThatWasSavedAsOne(t *testing.T) {
	for _, form := range []string{"# \ufffd", "\xff\xfe#\x00 \x00\xfd\xff"} {
		got, err := userfile.Read(write(t, form))
		require.NoError(t, err)
		assert.Equal(t, "# \ufffd", got)
	}
}

func TestReadNamesTheCause(t *testing.T) {
	for want, path := range map[string]string{
		"does not exist":                   filepath.Join(t.TempDir(), "none"),
		"is a directory":                   t.TempDir(),
		"larger than 2 MiB":                write(t, strings.Repeat("#", 2<<20+1)),
		"not UTF-8 in line 2":              write(t, "a: 1\n# f\xfcr\n"),
		"not plain text":                   write(t, "PK\x03\x04"),
		"UTF-16 without a byte order mark": write(t, "a\x00:\x00"),
		"damaged UTF-16":                   write(t, "\xff\xfea\x00b"),
	} {
		_, err := userfile.Read(path)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, path)
	}
}

func TestReadSecret(t *testing.T) {
	secret, err := userfile.ReadSecret(write(t, "\ufeff 1-abc\r\n\r\n"))
	require.NoError(t, err)
	assert.Equal(t, "1-abc", secret)

	_, err = userfile.ReadSecret(write(t, " \n"))
	assert.ErrorContains(t, err, "is empty")

	_, err = userfile.ReadSecret(filepath.Join(t.TempDir(), "truenas.key"))
	assert.ErrorContains(t, err, "truenas.key does not exist")
}
