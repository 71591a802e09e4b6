// Package bytesize writes sizes for people. It imports only the standard
// library, so that the oracle's pure packages may use it.
package bytesize

import (
	"fmt"
	"math"
	"strings"
)

// Format writes a number of bytes in the largest binary unit that it fills,
// with at most one decimal, such as "4 GiB" or "41.8 GiB".
func Format(bytes int64) string {
	value, unit := float64(bytes), "B"
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"} {
		if math.Abs(value) < 1024 {
			break
		}
		value, unit = value/1024, larger
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0") + " " + unit
}
