// Package quantity reads sizes in Kubernetes quantity syntax.
package quantity

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strings"
	"unicode"
)

const (
	maxLength = 64
	// prefixes holds the first letter of each unit, smallest first.
	prefixes = "KMGTPE"
)

var syntax = regexp.MustCompile(`^([+-]?)([0-9]+\.?[0-9]*|\.[0-9]+)[\s\p{Zs}]*([A-Za-z]*)$`)

// ParseSize returns the bytes in a size such as "4Gi", "1.5Ti" or "500G",
// rounding a fraction of a byte up. Every size but 0 needs a unit. What
// bytesize.Format prints, such as "4 GiB", is accepted too. A spelling that could
// mean two sizes, such as "4GB", is refused.
//
// It does not use resource.ParseQuantity, which caps what overflows and reads
// "4m" as four thousandths.
func ParseSize(text string) (int64, error) {
	text = strings.TrimFunc(text, unicode.IsSpace)
	if text == "" {
		return 0, errors.New("the size is empty: write a number and a unit, such as 4Gi")
	}
	if len(text) > maxLength {
		return 0, fmt.Errorf("the size is longer than %d characters: write a number and a unit, such as 4Gi", maxLength)
	}
	parts := syntax.FindStringSubmatch(text)
	if parts == nil {
		if strings.Contains(text, ",") {
			return 0, fmt.Errorf("%q is not a size: use a point for decimals and no comma, such as 1.5Gi or 1536Mi", text)
		}
		return 0, fmt.Errorf("%q is not a size: write a number and a unit, such as 4Gi or 512Mi", text)
	}
	sign, number, unit := parts[1], parts[2], parts[3]
	value, _ := new(big.Rat).SetString(number) // The syntax admits only decimals.
	if value.Sign() == 0 && unit == "" {
		return 0, nil
	}
	if sign == "-" {
		return 0, fmt.Errorf("%q is negative: a size is 0 or more", text)
	}
	factor, err := unitFactor(number, unit)
	if err != nil {
		return 0, fmt.Errorf("%q %w", text, err)
	}
	value.Mul(value, new(big.Rat).SetInt64(factor))
	size := new(big.Int).Quo(value.Num(), value.Denom())
	if !value.IsInt() {
		size.Add(size, big.NewInt(1))
	}
	if !size.IsInt64() {
		return 0, fmt.Errorf("%q is too large: a size must be under 8Ei", text)
	}
	return size.Int64(), nil
}

// unitFactor returns the bytes in one unit. Its errors continue a sentence that
// starts with the size.
func unitFactor(number, unit string) (int64, error) {
	switch unit {
	case "":
		return 0, fmt.Errorf("has no unit: write %[1]sMi or %[1]sGi, whichever is meant", number)
	case "B":
		return 1, nil
	case "m":
		return 0, fmt.Errorf("means thousandths of a byte: write %sMi for mebibytes", number)
	}
	upper := strings.ToUpper(unit)
	prefix, rest := upper[:1], upper[1:]
	power := strings.Index(prefixes, prefix) + 1
	decimal := strings.Replace(prefix, "K", "k", 1)
	switch {
	case power == 0:
	case unit == prefix+"i" || unit == prefix+"iB":
		return 1 << (10 * power), nil
	case unit == decimal:
		return int64(math.Pow10(3 * power)), nil
	case rest == "I" || rest == "IB":
		return 0, fmt.Errorf("has its unit in the wrong letter case: write %s%si", number, prefix)
	case rest == "" || rest == "B":
		return 0, fmt.Errorf("could mean two sizes: write %[1]s%[2]si for powers of 1024, as RAM is sold, or %[1]s%[3]s for powers of 1000",
			number, prefix, decimal)
	}
	return 0, errors.New("has an unknown unit: use Ki, Mi, Gi or Ti, or k, M, G or T for powers of 1000")
}
