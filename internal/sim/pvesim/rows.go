package pvesim

import (
	"crypto/sha1"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// row is one JSON object of a reply. Which keys it has depends on the state and on the caller's rights.
type row map[string]any

// setIfAny leaves out a zero value, as Proxmox leaves out what is not set.
func setIfAny[T comparable](r row, key string, value T) {
	var zero T
	if value != zero {
		r[key] = value
	}
}

// bit is a boolean as Proxmox writes it.
func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// shuffled stands for the order of a Perl hash, which no client may rely on.
func shuffled[T any](list []T) []T {
	rand.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	return list
}

func commaSet(items []string) string { return strings.Join(shuffled(slices.Clone(items)), ",") }

// digest stands for the checksum of a config file. It changes whenever the values do.
func digest(values ...any) string { return fmt.Sprintf("%x", sha1.Sum(encode(row{"file": values}))) }

func secondsSince(t time.Time) int64 { return int64(time.Since(t).Seconds()) + 1 }
