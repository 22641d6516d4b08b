package cli

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/lingo/lingo/runtime"
)

const (
	minGauge = 8
	maxGauge = 30
	gap      = "  "

	// paceColumns is what the fields of pace usually need. Setting that much
	// aside keeps the gauge from changing size with every digit.
	paceColumns = len("loss 0.0000  00000 samples/s  00:00 left")
)

// bar draws s in at most width columns. With less room, the gauge shrinks and
// then disappears, and after that the last fields are dropped.
func bar(s runtime.Status, width int) string {
	fields := []string{stepOf(s)}
	rest := statusFields(s, s.Loss)
	if s.Evaluating != "" {
		rest = []string{"evaluating " + s.Evaluating}
	}
	spare := width - columns(fields) - max(columns(rest), paceColumns) - 2*len(gap)
	if size := min(spare, maxGauge); size >= minGauge && s.TotalSteps > 0 {
		fields = append(fields, gauge(float64(s.Step)/float64(s.TotalSteps), size))
	}
	return fitFields(append(fields, rest...), width)
}

func gauge(fraction float64, size int) string {
	done := int(float64(size) * min(1, fraction))
	return strings.Repeat("█", done) + strings.Repeat("░", size-done)
}

// fitFields joins as many of the first fields as there is room for.
func fitFields(fields []string, width int) string {
	for len(fields) > 0 && columns(fields) > width {
		fields = fields[:len(fields)-1]
	}
	return joinFields(fields)
}

func joinFields(fields []string) string { return strings.Join(fields, gap) }

func columns(fields []string) int { return utf8.RuneCountInString(joinFields(fields)) }

func stepOf(s runtime.Status) string {
	if s.TotalSteps == 0 {
		return fmt.Sprintf("step %d", s.Step)
	}
	total := fmt.Sprint(s.TotalSteps)
	return fmt.Sprintf("step %*d/%s", len(total), s.Step, total)
}

// statusFields returns the loss, the speed and the time left, as far as they are known.
func statusFields(s runtime.Status, loss float64) []string {
	fields := []string{"loss " + number(loss)}
	seconds := s.StepTime.Seconds()
	if seconds == 0 {
		return fields
	}
	if rate := float64(s.Samples) / seconds; rate < 100 {
		fields = append(fields, fmt.Sprintf("%.3g samples/s", rate))
	} else {
		fields = append(fields, fmt.Sprintf("%.0f samples/s", rate))
	}
	if left := s.TotalSteps - s.Step; left > 0 {
		fields = append(fields, clock(seconds/float64(s.StepsTaken)*float64(left))+" left")
	}
	return fields
}

// clock formats a time span as 4:05, 3:04:05 or 2.5 days.
func clock(seconds float64) string {
	const hour, day = 3600, 24 * 3600
	if seconds >= 2*day {
		return fmt.Sprintf("%.1f days", seconds/day)
	}
	s := int(seconds + 0.5)
	if s >= hour {
		return fmt.Sprintf("%d:%02d:%02d", s/hour, s/60%60, s%60)
	}
	return fmt.Sprintf("%d:%02d", s/60, s%60)
}
