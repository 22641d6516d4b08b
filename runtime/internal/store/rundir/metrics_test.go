package rundir

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func logLineAt(step int) string {
	return fmt.Sprintf(`{"step":%d,"mode":"train","split":"train","loss":0.123456789,"epoch":0,"elapsed_s":1.5,"grad_norm":1.23456789,"learning_rate":0.001,"step_ms":2.5}`+"\n", step)
}

func TestACachedLogIsThatOfTheFile(t *testing.T) {
	d, cache := Dir(t.TempDir()), LogCache{}
	one, two, three := logLineAt(1), logLineAt(2), logLineAt(3)
	for _, c := range []struct {
		name, text string
		steps      []int
		damaged    bool
	}{
		{"torn", one + two[:20], []int{1}, false},
		{"grown", one + two, []int{1, 2}, false},
		{"rewritten at the same size", one + three, []int{1, 3}, false},
		{"spoiled", one + three + strings.TrimSpace(two) + "}\n", []int{1, 3}, true},
		{"cut", one, []int{1}, false},
	} {
		if err := os.WriteFile(d.Join(metricsFile), []byte(c.text), 0o666); err != nil {
			t.Fatal(err)
		}
		records, damage, err := cache.Read(d)
		var steps []int
		for _, r := range records {
			steps = append(steps, r.Step)
		}
		if err != nil || !cmp.Equal(steps, c.steps) || (damage != "") != c.damaged {
			t.Errorf("%s: got the steps %v, the damage %q and %v", c.name, steps, damage, err)
		}
	}
}

func TestACachedLineIsNotParsedAgain(t *testing.T) {
	d, cache := Dir(t.TempDir()), LogCache{}
	var text []byte
	var metrics [2]*float64
	for i := range metrics {
		text = append(text, logLineAt(i)...)
		if err := os.WriteFile(d.Join(metricsFile), text, 0o666); err != nil {
			t.Fatal(err)
		}
		records, _, err := cache.Read(d)
		if err != nil {
			t.Fatal(err)
		}
		metrics[i] = &records[0].Metrics[0].Value
	}
	if metrics[0] != metrics[1] {
		t.Error("the first record was made anew when the log grew")
	}
}
