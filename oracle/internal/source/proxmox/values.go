package proxmox

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/headroom-oracle/headroom/oracle/internal/model"
)

// largestNumber is an exbibyte. Anything larger is no real figure.
const largestNumber = 1 << 60

var errNoNumber = errors.New("a figure is no number, or out of range")

// text is a value that Proxmox writes as a string or as a number, as Perl last used it.
type text string

func (t *text) UnmarshalJSON(raw []byte) error {
	if raw[0] != '"' && string(raw) != "null" {
		*t = text(raw)
		return nil
	}
	return json.Unmarshal(raw, (*string)(t))
}

// number is a figure, or 0 or 1 for a boolean. It may come in quotes, or with a fraction.
type number int64

func (n *number) UnmarshalJSON(raw []byte) (err error) {
	switch value := strings.Trim(string(raw), `"`); value {
	case "null", "", "false":
		*n = 0
	case "true":
		*n = 1
	default:
		*n, err = parseNumber(value, 1)
	}
	return err
}

func (n number) bytes() model.Bytes { return model.Sum(model.Bytes(n)) }

func parseNumber(value string, unit model.Bytes) (number, error) {
	figure, err := strconv.ParseFloat(value, 64)
	figure *= float64(unit)
	if isInRange := figure >= 0 && figure <= largestNumber; err != nil || !isInRange {
		return 0, errNoNumber
	}
	return number(figure), nil
}

var sizeUnits = map[string]model.Bytes{"K": model.KiB, "M": model.MiB, "G": model.GiB, "T": model.TiB}

// parseSize reads a size such as 32G, 4.5T or 16k. One without a unit is in bytes.
func parseSize(value string) (model.Bytes, error) {
	figure := strings.TrimRight(value, "KMGTkmgt")
	unit, isKnown := sizeUnits[strings.ToUpper(value[len(figure):])]
	if !isKnown {
		figure, unit = value, 1
	}
	size, err := parseNumber(figure, unit)
	return size.bytes(), err
}

// properties splits a value such as "local:vm-1-disk-0,size=8G". The part without a key gets bareKey.
func properties(value text, bareKey string) map[string]string {
	found := map[string]string{}
	for part := range strings.SplitSeq(string(value), ",") {
		if key, value, hasKey := strings.Cut(part, "="); hasKey {
			found[key] = value
		} else if part != "" {
			found[bareKey] = part
		}
	}
	return found
}

// listHas looks in a list with commas.
func listHas(list, item string) bool { return slices.Contains(strings.Split(list, ","), item) }
