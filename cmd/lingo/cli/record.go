package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/lingo/lingo/runtime"
)

// printResult prints r on one line.
func printResult(w io.Writer, format string, r runtime.Record) error {
	if format == formatJSON {
		return json.NewEncoder(w).Encode(r)
	}
	_, err := fmt.Fprintf(w, "%s at step %d: %s\n", r.Source(), r.Step, measures(r))
	return err
}

// printResultOf is [printResult] for a result of one run among several.
func printResultOf(w io.Writer, format, run string, r runtime.Record) error {
	var line strings.Builder
	if err := printResult(&line, format, r); err != nil {
		return err
	}
	if format != formatJSON {
		_, err := fmt.Fprintf(w, "%s: %s", run, &line)
		return err
	}
	name, _ := json.Marshal(run) // a string cannot fail
	_, err := fmt.Fprintf(w, `{"run":%s,%s`, name, strings.TrimPrefix(line.String(), "{"))
	return err
}

// measures words what r holds: "loss 0.4100, accuracy 0.8500, 200 of 1000 samples".
func measures(r runtime.Record) string {
	parts := []string{"loss " + number(r.Loss)}
	for _, m := range r.Metrics {
		switch m.Name {
		case "num_samples":
			if all, ok := r.Metric("num_available"); ok {
				parts = append(parts, fmt.Sprintf("%.0f of %s", m.Value, counted(int(all), "sample", "samples")))
			} else {
				parts = append(parts, counted(int(m.Value), "sample", "samples"))
			}
		case "num_available":
		default:
			value := number(m.Value)
			if strings.HasPrefix(m.Name, "num_") {
				value = fmt.Sprintf("%.0f", m.Value)
			}
			parts = append(parts, m.Name+" "+value)
		}
	}
	return strings.Join(parts, ", ")
}

// number gives x four decimals, or an exponent where those would mislead.
func number(x float64) string {
	if size := math.Abs(x); size >= 1e6 || 0 < size && size < 1e-3 {
		return strconv.FormatFloat(x, 'e', 2, 64)
	}
	return strconv.FormatFloat(x, 'f', 4, 64)
}
