package model

import (
	"fmt"
	"math"
)

// NoBound is the count of a rule that allows any number.
const NoBound = math.MaxInt32

// Bound is how many machines one rule allows. Its reason is worded only if somebody asks for it.
type Bound struct {
	Fits   int
	Reason func() string
}

// Limited is the Bound of one Limit.
type Limited struct {
	Limit Limit
	Bound
}

// Unbounded allows any number, and has no reason.
func Unbounded() Bound { return Bound{Fits: NoBound} }

// NoneFit allows no machine.
func NoneFit(format string, args ...any) Bound {
	return Bound{Reason: func() string { return fmt.Sprintf(format, args...) }}
}

// Tightest returns the bound that allows least, and of equals the first.
func Tightest(first Bound, others ...Bound) Bound {
	tightest := first
	for _, bound := range others {
		if bound.Fits < tightest.Fits {
			tightest = bound
		}
	}
	return tightest
}
