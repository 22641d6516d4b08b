package inputs

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/input"
)

var regression = input.Limits{Regression: true}

// timeSeries has windows of two rows and a horizon of two. A space in content ends a line.
func timeSeries(t *testing.T, content string, changes config) *TimeSeries {
	t.Helper()
	return buildFitter(t, "TimeSeries", config{
		"file_pattern": write(t, "series.csv", []byte(strings.ReplaceAll(content, " ", "\n"))),
		"label":        params.String("y"), "time": params.String("t"), "window": params.Int(2), "horizon": params.Int(2),
	}, changes).(*TimeSeries)
}

func openFitted(train, split *TimeSeries) (input.Source, error) {
	facts, err := train.Fit(regression)
	if err == nil {
		err = split.Adopt(facts)
	}
	if err != nil {
		return nil, err
	}
	return split.Open(regression)
}

// rowsOfPass returns the rows of each feature, from the one batch that these tests have.
func rowsOfPass(t *testing.T, source input.Source) map[string][][]float32 {
	t.Helper()
	var b input.Batch
	must(t, errors.Join(source.Start(input.Pass{}), source.Read(&b)))
	all := map[string][][]float32{}
	for _, f := range b.Features {
		all[f.Name] = slices.Collect(slices.Chunk(f.Data, len(f.Data)/b.Samples))
	}
	return all
}

func expectSame[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// spellWindows words each window as its past values, in their own units, and its horizon.
func spellWindows(t *testing.T, in *TimeSeries, source input.Source) (windows []string) {
	t.Helper()
	all := rowsOfPass(t, source)
	mean, deviation := in.LabelScale()
	for i, inputs := range all[input.Inputs] {
		value := func(row int) float64 { return math.Round(float64(inputs[row*in.width()])*deviation + mean) }
		windows = append(windows, fmt.Sprint(value(0), value(1), all[input.Labels][i]))
	}
	return windows
}

func TestTimeSeriesWindows(t *testing.T) {
	const seven = "t,y 0,10 1,11 2,12 3,13 4,14 5,15 6,16"
	for _, c := range []struct {
		name, content string
		changes       config
		want, note    string
	}{
		{"stride", seven, config{"stride": params.Int(3)}, "10 11 [12 13]; 13 14 [15 16]", ""},
		{"end", seven, config{"end": params.String("5")}, "10 11 [12 13]; 11 12 [13 14]", ""},
		{"start", seven, config{"start": params.String("5")}, "13 14 [15 16]", ""},
		{"portion", seven, portion(0.75, 1), "13 14 [15 16]", ""},
		{"no times", "y 1 2 3 4 5", config{"time": params.String("")}, "1 2 [3 4]; 2 3 [4 5]", ""},
		{"gap", "t,y 0,1 1,2 3,3 4,4 5,5 6,6", nil, "3 4 [5 6]", "leaves out 2 of 3 windows"},
		{"ignored gap", "t,y 0,1 1,2 3,3 4,4", config{"ignore_gaps": params.Bool(true)}, "1 2 [3 4]", ""},
		{"missing", "t,y 0,1 1,2 2,3 3,4 4,NA 5,6", nil, "1 2 [3 4]", "leaves out 2 of 3 windows"},
		{"months", "t,y 2023-12-31,1 2024-01-31,2 2024-02-29,3 2024-03-31,4 2024-05-31,5", nil, "1 2 [3 4]", "leaves out 1 of 2 windows"},
		{"summer time", "t,y 2024-10-27T01:00+02:00,1 2024-10-27T02:00+02:00,2 2024-10-27T02:00+01:00,3 2024-10-27T02:00:00Z,4", nil, "1 2 [3 4]", ""},
		{"several", "t,s,y 0,a,1 0,b,5 1,a,2 1,b,6 1,c,9 2,b,7 2,a,3 3,a,4 3,b,8", config{"series": params.String("s")}, "1 2 [3 4]; 5 6 [7 8]", "leaves out 1 of 3 series"},
	} {
		t.Run(c.name, func(t *testing.T) {
			in := timeSeries(t, c.content, c.changes)
			source, err := openFitted(in, in)
			must(t, err)
			expectSame(t, strings.Join(spellWindows(t, in, source), "; "), c.want)
			if notes := source.(input.Noter).Notes(); !strings.Contains(fmt.Sprint(notes), c.note) || c.note == "" && len(notes) > 0 {
				t.Errorf("got the notes %v, want %q", notes, c.note)
			}
		})
	}
}

func TestTimeSeriesLearnsNothingOfTheFuture(t *testing.T) {
	const past = "t,y,x,kind 0,1,5,a 1,3,5,b 2,1,7,a 3,3,7,b"
	changes := config{"end": params.String("4"), "features": params.NewList(params.String("x"), params.String("kind"))}
	var facts, fingerprints []string
	for _, content := range []string{past, past + " 4,1000,,new 9,2000,99,a"} {
		in := timeSeries(t, content, changes)
		source, err := openFitted(in, in)
		must(t, err)
		expectSame(t, rowsOfPass(t, source)[input.Inputs], [][]float32{{-1, -1, 1, 0, 1, -1, 0, 1}})
		facts, fingerprints = append(facts, fmt.Sprint(*in.facts)), append(fingerprints, source.Size().Fingerprint)
	}
	expectSame(t, facts[1], facts[0])
	expectSame(t, fingerprints[1], fingerprints[0])
}

func TestTimeSeriesCentresLargeLabels(t *testing.T) {
	in := timeSeries(t, "t,y 0,1000000001 1,1000000002 2,1000000003 3,1000000006", nil)
	source, err := openFitted(in, in)
	must(t, err)
	expectSame(t, rowsOfPass(t, source)[input.CenteredLabels], [][]float32{{0, 3}})
}

func TestTimeSeriesScalesEachLabelAlone(t *testing.T) {
	in := timeSeries(t, "t,y,z 0,1,1000 1,1,3000 2,3,1000 3,3,3000 4,,NA", config{"label": params.NewList(params.String("z"), params.String("y"))})
	source, err := openFitted(in, in)
	must(t, err)
	expectSame(t, rowsOfPass(t, source), map[string][][]float32{input.Inputs: {{-1, -1, 1, -1}}, input.Labels: {{1000, 3, 3000, 3}}})
	means, deviations := in.ColumnScales()
	expectSame(t, [][]float64{means, deviations}, [][]float64{{2000, 2}, {1000, 1}})
	if notes, want := fmt.Sprint(source.(input.Noter).Notes()), `a missing "z" or "y"`; !strings.Contains(notes, want) {
		t.Errorf("got the notes %s, want %s", notes, want)
	}
}

func TestTimeSeriesNamesFaults(t *testing.T) {
	for content, want := range map[string]string{
		"t,y 0,1 2,2 1,3 3,4":        `series.csv, row 4, column "t": "1" is earlier than the "2" before it`,
		"t,y 0,1 1,2 1,3 3,4":        `series.csv, row 4, column "t": "1" is also the time of an earlier row`,
		"t,y 0,1 ,2":                 `series.csv, row 3, column "t": got "", want a time`,
		"t,y 01/02/2024,1":           "dates that begin with the year",
		"t,y 2024-01-01,1 7,2":       `got "7", want a time`,
		"t,y 0,1 10,2 20,3 21,4":     `"21" is less than half of training's step (10)`,
		"t,y 0,1 1,2 2,3":            "has the 4 rows that a window and its horizon need",
		"t,y 0,1 1,2 5,3 6,4":        "each of the 1 windows has a gap",
		"t,y 0,1 1,warm 2,3 3,4 4,5": `series.csv, row 3, column "y": got "warm"`,
	} {
		in := timeSeries(t, content, nil)
		if _, err := openFitted(in, in); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
}
