package bytesize_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/headroom-oracle/headroom/internal/bytesize"
)

func TestFormat(t *testing.T) {
	for bytes, want := range map[int64]string{
		0:             "0 B",
		1023:          "1023 B",
		1024:          "1 KiB",
		1536 << 20:    "1.5 GiB",
		1<<30 - 1:     "1024 MiB",
		-4 << 30:      "-4 GiB",
		math.MaxInt64: "8 EiB",
	} {
		assert.Equal(t, want, bytesize.Format(bytes))
	}
}
