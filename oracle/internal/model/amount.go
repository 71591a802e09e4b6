package model

import (
	"math"

	"github.com/headroom-oracle/headroom/internal/bytesize"
)

// Bytes is an amount of memory or disk space.
type Bytes int64

// Binary units.
const (
	KiB Bytes = 1 << (10 * (iota + 1))
	MiB
	GiB
	TiB
)

// ceiling is where sums and products saturate (2 EiB). It is far enough below
// the largest int64 that a few saturated amounts can still be subtracted.
const ceiling = math.MaxInt64 / 4

// Sum adds amounts, counting negative ones as 0 and saturating at the ceiling.
func Sum[T ~int64](amounts ...T) T {
	var total T
	for _, amount := range amounts {
		total = min(total+min(max(amount, 0), ceiling), ceiling)
	}
	return total
}

// Less subtracts an amount, and saturates downwards.
func Less[T ~int64](from, amount T) T { return max(from-amount, -ceiling) }

// Times multiplies an amount, saturating at the ceiling. Negatives give 0.
func Times[T ~int64](amount T, n int64) T {
	if amount <= 0 || n <= 0 {
		return 0
	}
	if int64(amount) > ceiling/n {
		return ceiling
	}
	return amount * T(n)
}

// Scale returns amount × numerator / denominator, rounded down.
func Scale[T ~int64](amount T, numerator, denominator int64) T {
	d := T(denominator)
	return Sum(Times(amount/d, numerator), Times(amount%d, numerator)/d)
}

// CeilDiv divides a non-negative amount, rounding up.
func CeilDiv[T ~int64](amount, divisor T) T {
	if amount%divisor == 0 {
		return amount / divisor
	}
	return amount/divisor + 1
}

// HowMany says how often each goes into room. The result is never less than 0.
func HowMany[T ~int64](room, each T) int {
	if room <= 0 {
		return 0
	}
	return int(min(room/max(each, 1), math.MaxInt32))
}

// Times multiplies b by n and saturates instead of overflowing. Sources use it
// to convert units in figures that they do not control.
func (b Bytes) Times(n int64) Bytes { return Times(b, n) }

// String formats b for people, such as "41.8 GiB".
func (b Bytes) String() string { return bytesize.Format(int64(b)) }
