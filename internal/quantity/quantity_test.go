package quantity_test

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/headroom-oracle/headroom/internal/quantity"
)

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{
		"0": 0, "0Gi": 0, "4Gi": 4 << 30, " 128Mi\n": 128 << 20, "1.5Ti": 3 << 39, ".5Ki": 512, "4.Gi": 4 << 30, "+1Ki": 1024,
		"500G": 500e9, "2k": 2000, "1E": 1e18, "4 GiB": 4 << 30, "4\u00a0Gi": 4 << 30, "7 B": 7, "0.0001Ki": 1, "010Mi": 10 << 20,
		"7Ei": 7 << 60, "9223372036854775807B": math.MaxInt64,
	} {
		got, err := quantity.ParseSize(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestParseSizeNamesTheFix(t *testing.T) {
	for text, want := range map[string]string{
		"": "empty", "4096": "4096Mi", "4GB": "write 4Gi", "4g": "write 4Gi", "4K": "or 4k", "4gi": "write 4Gi", "4GIB": "write 4Gi",
		"4m": "write 4Mi", "-1Gi": "negative", "8Ei": "too large", "9223372036854775808B": "too large", "1,5Gi": "no comma",
		"4Xi": "unknown unit", "4gigs": "unknown unit", "Gi": "not a size", "1e999999999": "not a size", "10%": "not a size",
		strings.Repeat("9", 1000) + "Gi": "longer than",
	} {
		_, err := quantity.ParseSize(text)
		assert.ErrorContains(t, err, want, text)
	}
}
