// Package units writes quantities for people to read.
package units

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
)

// Count writes n in full, with commas between its thousands.
func Count(n int64) string { return humanize.Comma(n) }

// Scaled writes n to three digits, with a metric prefix on its unit: "9.05 GFLOP".
func Scaled(n int64, unit string) string {
	value, prefixes := float64(n), []string{"", "k", "M", "G", "T", "P", "E"}
	for value >= 999.5 || value <= -999.5 {
		value, prefixes = value/1000, prefixes[1:]
	}
	return strings.TrimSpace(fmt.Sprintf("%.3g %s%s", value, prefixes[0], unit))
}
