package runs

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/internal/tinyrun"
	"github.com/lingo/lingo/runtime"
)

// madeUp returns a run of the tiny experiment that has that loss.
func madeUp(t *testing.T, state runtime.RunState, loss float64, sets ...string) *Run {
	t.Helper()
	e, err := runtime.Open("tiny.star", runtime.Options{Sets: sets})
	if err != nil {
		t.Fatal(err)
	}
	results := []runtime.Record{{Step: 20, Mode: runtime.ModeEval, Split: "test", Loss: loss}}
	return &Run{runtime.Overview{State: state, Step: 20, Results: results}, fmt.Sprint("run", loss), e.Minimal(), e.Resolved(), GroupKey(e)}
}

func tableOf(t *testing.T, q Query, runs ...*Run) *Table {
	t.Helper()
	table, err := NewTable(runs, q, func(message string) { t.Errorf("got the warning %q", message) })
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestAGroupHasTheMeanAndDeviationOfItsFinishedSeeds(t *testing.T) {
	tinyrun.Enter(t)
	table := tableOf(t, Query{Group: true, Sort: []string{"-loss"}},
		madeUp(t, runtime.RunFinished, 1),
		madeUp(t, runtime.RunFinished, 2, "random_seed=1", "name=other"),
		madeUp(t, runtime.RunFinished, 6, "input.train.random_seed=2"),
		madeUp(t, runtime.RunFailed, 100, "random_seed=3"),
		madeUp(t, runtime.RunFinished, 4, "train.max_steps=30"),
	)
	if got := table.Rows[1].Results["test/loss"]; got.Mean != 3 || math.Abs(got.Std-math.Sqrt(7)) > 1e-12 {
		t.Errorf("got %+v, want a mean of 3 and a deviation of √7", got)
	}
	want := `max_steps  state                 seeds   test/loss
30         finished              1       4.0000
20         3 finished, 1 failed  3 of 4  3.0000 ± 2.6458
`
	if diff := cmp.Diff(want, table.text()); diff != "" {
		t.Errorf("the table differs (-want +got):\n%s", diff)
	}
}

func TestLabelsSayWhatSetsARunApart(t *testing.T) {
	tinyrun.Enter(t)
	for _, c := range []struct {
		sets []string
		want []string
	}{
		{[]string{"random_seed=3"}, []string{"random_seed=0", "random_seed=3"}},
		{[]string{"input.train.batch_size=8", "input.test.batch_size=8"}, []string{"batch_size=8", "batch_size=16"}},
		{[]string{"input.train.batch_size=8", "input.test.batch_size=4"}, []string{"test.batch_size=4 train.batch_size=8", "test.batch_size=16 train.batch_size=16"}},
		{[]string{"layers=[Flatten()]"}, []string{"layers=[Conv2D, BatchNorm, MaxPool, Flatten, Dropout]", "layers=[Flatten]"}},
		{[]string{"train.max_steps=30", "input.train.batch_size=8", "train.learner.learning_rate=0.5", "train.learner.optimizer=SGD()"}, []string{"batch_size=8", "batch_size=16"}},
		{nil, []string{"tiny (run1)", "tiny (run2)"}},
	} {
		var got []string
		for _, row := range tableOf(t, Query{}, madeUp(t, runtime.RunFinished, 1), madeUp(t, runtime.RunFinished, 2, c.sets...)).Rows {
			got = append(got, row.Label)
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("the labels for %q differ (-want +got):\n%s", c.sets, diff)
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	tinyrun.Enter(t)
	table := tableOf(t, Query{},
		madeUp(t, runtime.RunFinished, 1, `name==1+a_b|<i>&%\x`),
		madeUp(t, runtime.RunFinished, math.NaN(), "name=[two\nlines"),
		madeUp(t, runtime.RunFinished, 3, `name=α≤"`),
	)
	for format, wanted := range map[string][]string{
		Text:     {`=1+a_b|<i>&%\x `, `"[two\nlines"`},
		CSV:      {`'=1+a_b|<i>&%\x,finished,20,1,`, `"""[two\nlines""",`},
		Markdown: {`| =1+a\_b\|\<i\>\&%\\x |`, `| "\[two\\nlines" `},
		LaTeX:    {`=1+a\_b\textbar{}\textless{}i\textgreater{}\&\%\textbackslash{}x &`, `{[}two\textbackslash{}nlines`, `$\alpha$$\leq$\texttt{\char34} `},
		JSON:     {`"name": "[two\nlines"`, `"test/loss": null`},
	} {
		var out strings.Builder
		if err := table.Write(&out, format); err != nil {
			t.Fatal(err)
		}
		for _, want := range wanted {
			if !strings.Contains(out.String(), want) {
				t.Errorf("got the %s\n%s\nwant it to have %s", format, &out, want)
			}
		}
	}
}
