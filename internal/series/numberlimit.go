package series

import (
	"encoding/json" //nolint:depguard // the schema library's numbers are json.Number
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A schema compares numbers exactly, at a cost that grows with their digits and their exponent. These allow every float64.
const (
	maxNumberLength = 400
	maxExponent     = 400
)

// checkNumbers takes decoded JSON, and the place to name in the error.
func checkNumbers(value any, place string) error {
	if path, found := findHugeNumber(value); found {
		return invalid("%s%s is a number with over %d characters, or with an exponent beyond %d", place, path, maxNumberLength, maxExponent)
	}
	return nil
}

func findHugeNumber(value any) (path string, found bool) {
	switch v := value.(type) {
	case json.Number:
		return "", isHuge(string(v))
	case []any:
		for i, item := range v {
			if path, found := findHugeNumber(item); found {
				return "/" + strconv.Itoa(i) + path, true
			}
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			if path, found := findHugeNumber(v[name]); found {
				return "/" + name + path, true
			}
		}
	}
	return "", false
}

func isHuge(number string) bool {
	e := strings.IndexAny(number, "eE")
	if e < 0 || len(number) > maxNumberLength {
		return len(number) > maxNumberLength
	}
	exponent, err := strconv.Atoi(number[e+1:])
	return err != nil || exponent > maxExponent || exponent < -maxExponent
}
