// Package units writes quantities for people to read.
package units

import (
	"fmt"
	"strconv"
	"strings"
)

// Count writes n in full, with commas between its thousands.
func Count(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Scaled writes n to three digits, with a metric prefix on its unit: "9.05 GFLOP".
func Scaled(n int64, unit string) string {
	value, prefixes := float64(n), []string{"", "k", "M", "G", "T", "P", "E"}
	for value >= 999.5 || value <= -999.5 {
		value, prefixes = value/1000, prefixes[1:]
	}
	return strings.TrimSpace(fmt.Sprintf("%.3g %s%s", value, prefixes[0], unit))
}
