package report

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dop251/goja"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/lingo/lingo/internal/tinyrun"
	"github.com/lingo/lingo/runtime"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func trainFile(t *testing.T, file, logdir string, sets ...string) ([]runtime.Record, error) {
	t.Helper()
	e, err := runtime.Open(file, runtime.Options{Sets: sets})
	must(t, err)
	return e.Train(t.Context(), runtime.TrainOptions{RunOptions: runtime.RunOptions{Logdir: logdir, Device: runtime.DeviceCPU, Threads: 1}})
}

// train trains tiny.star, and returns its last evaluation.
func train(t *testing.T, logdir string, sets ...string) runtime.Record {
	t.Helper()
	results, err := trainFile(t, "tiny.star", logdir, sets...)
	must(t, err)
	return results[0]
}

// logLosses replaces the log of a run with a training loss for each step from 1.
func logLosses(t *testing.T, logdir string, steps int, loss func(step int) float64) {
	t.Helper()
	var log bytes.Buffer
	for step := 1; step <= steps; step++ {
		must(t, json.NewEncoder(&log).Encode(runtime.Record{Step: step, Mode: runtime.ModeTrain, Split: "train", Loss: loss(step)}))
	}
	must(t, os.WriteFile(filepath.Join(logdir, "metrics.jsonl"), log.Bytes(), 0o666))
}

func reportOf(paths ...string) *Report {
	return &Report{Paths: paths, Options: runtime.ConfusionOptions{Threads: 1}}
}

func read(t *testing.T, r *Report) *Reading {
	t.Helper()
	reading, err := r.Read()
	must(t, err)
	return reading
}

func contentOf(t *testing.T, r *Report) content {
	t.Helper()
	c, err := read(t, r).content(t.Context())
	must(t, err)
	return c
}

func pageOf(t *testing.T, r *Report) []byte {
	t.Helper()
	page, err := read(t, r).HTML(t.Context())
	must(t, err)
	return page
}

func TestTheMatrixAgreesWithTheLabelsAndTheEvaluation(t *testing.T) {
	tinyrun.Enter(t)
	accuracy, _ := train(t, "run", "train.max_steps=6", "train.ema_decay=0.5").Metric("accuracy")
	snapshot, err := runtime.ReadSnapshot("run")
	must(t, err)
	confusions, err := snapshot.Confusions(t.Context(), runtime.ConfusionOptions{})
	must(t, err)
	file, err := os.ReadFile("test-labels.idx")
	must(t, err)
	labels := file[8:]
	var got, want [4]int
	for _, label := range labels {
		want[label]++
	}
	m := newMatrix(confusions[0])
	for label, counts := range m.Counts {
		for _, n := range counts {
			got[label] += n
		}
	}
	if got != want || float64(m.Right)/float64(len(labels)) != accuracy {
		t.Errorf("got classes of %v with %d right, want %v and an accuracy of %v", got, m.Right, want, accuracy)
	}
}

func TestManyClassesGiveTheCommonestMistakes(t *testing.T) {
	m := newMatrix(runtime.Confusion{Classes: 1 << 24, Counts: map[runtime.Outcome]int{
		{Label: 1, Predicted: 1}: 9, {Label: 2, Predicted: 70}: 1, {Label: 500, Predicted: 3}: 4,
	}})
	if diff := cmp.Diff(matrix{Right: 9, Mistakes: []mistake{{"500", "3", 4}, {"2", "70", 1}}}, m); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAFinalSplitIsNotReviewedUntilTheRunEnds(t *testing.T) {
	tinyrun.Enter(t)
	const final = `eval.final_splits=["test"]`
	train(t, "runs/finished", final)
	if _, err := trainFile(t, "tiny.star", "runs/failed", final, "train.learner.learning_rate=1e30"); err == nil {
		t.Fatal("the run did not diverge")
	}
	for _, d := range contentOf(t, reportOf("runs")).Details {
		if finished := strings.HasSuffix(d.Folder, "finished"); finished != (len(d.Reviews) == 1) || d.Notes != nil {
			t.Errorf("%s has %d reviews, and the notes %q", d.Folder, len(d.Reviews), d.Notes)
		}
	}
}

func TestAFinalSplitHasNoBest(t *testing.T) {
	tinyrun.Enter(t)
	for sets, want := range map[string]bool{"eval.final_splits=None": true, `eval.final_splits=["test"]`: false} {
		dir := t.TempDir()
		train(t, filepath.Join(dir, "a"), sets)
		train(t, filepath.Join(dir, "b"), sets, "train.learner.learning_rate=1e-4")
		reading := read(t, reportOf(dir))
		table, err := reading.Table([]string{"test/loss"})
		must(t, err)
		if rows := reading.view(table).Rows; (rows[0].Cells[0].Best || rows[1].Cells[0].Best) != want {
			t.Errorf("with %s: got %+v", sets, rows)
		}
	}
}

func TestMistakesOfAnotherStepSaySo(t *testing.T) {
	tinyrun.Enter(t)
	e, err := runtime.Open("tiny.star", runtime.Options{Sets: []string{"eval.interval_steps=10"}})
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	if _, err := e.Train(ctx, runtime.TrainOptions{
		RunOptions: runtime.RunOptions{Logdir: "run", Device: runtime.DeviceCPU, Threads: 1},
		OnRecord: func(r runtime.Record) {
			if r.Step == 12 {
				stop()
			}
		},
	}); err == nil {
		t.Fatal("the run did not stop")
	}
	if notes := contentOf(t, reportOf("run")).Details[0].Notes; len(notes) != 1 || !strings.Contains(notes[0], "table are of step 10.") {
		t.Errorf("got the notes %q", notes)
	}
}

func TestALivePageOutlastsItsRuns(t *testing.T) {
	tinyrun.Enter(t)
	train(t, "runs/only")
	r := reportOf("runs")
	read(t, r)
	must(t, os.Rename("runs/only", "moved"))
	c, err := r.liveContent(t.Context())
	must(t, err)
	if !slices.Contains(c.Warnings, filepath.Join("runs", "only")+" has been moved, deleted or damaged") || len(c.Runs.Rows) > 0 {
		t.Errorf("got %d rows, and the warnings %q", len(c.Runs.Rows), c.Warnings)
	}
}

func TestABandIsTheDeviationAtTheStepsThatAllSeedsHave(t *testing.T) {
	tinyrun.Enter(t)
	for seed, steps := range []int{22, 21, 23} {
		dir := fmt.Sprint("runs/", seed)
		train(t, dir, fmt.Sprint("random_seed=", seed))
		logLosses(t, dir, steps, func(step int) float64 { return float64(step + 2*seed) })
	}
	c, err := findChart(contentOf(t, reportOf("runs")).Groups.Charts, "train/loss")
	must(t, err)
	if got := c.Curves[0].Points; len(c.Curves) != 1 || len(got) != 21 || got[4] != (point{5, 7, 2, 7}) {
		t.Errorf("got %v, want one curve of 21 points, with 7 ± 2 at step 5", c.Curves)
	}
}

func TestThePageStopsGrowingAndKeepsSpikes(t *testing.T) {
	tinyrun.Enter(t)
	train(t, "run")
	var sizes []int
	for _, steps := range []int{2_000, 20_000} {
		logLosses(t, "run", steps, func(step int) float64 {
			if step == 1234 {
				return 987
			}
			return 2 + math.Sin(float64(step))
		})
		page := pageOf(t, reportOf("run"))
		if sizes = append(sizes, len(page)); !bytes.Contains(page, []byte("[1234,987,")) || !bytes.Contains(page, fmt.Appendf(nil, "[%d,", steps)) {
			t.Errorf("with %d steps, the page lacks the spike or the end", steps)
		}
	}
	if sizes[1] > sizes[0]+2*maxPoints { // a step has a digit more
		t.Errorf("got pages of %v bytes", sizes)
	}
}

func TestAThinnedCurveSmoothsToItsMean(t *testing.T) {
	values := make([]logged, 30_000)
	for step := range values {
		values[step] = logged{step, 1}
		if step%10 == 5 {
			values[step].value = 11
		}
	}
	c := newCurve("", values)
	text, err := json.Marshal(c)
	must(t, err)
	got, err := goja.New().RunString(script(figureScripts) + fmt.Sprintf("smoothed(pointsOf(%s), 3000).pop().value", text))
	must(t, err)
	if len(c.Points) > maxPoints || math.Abs(got.ToFloat()-2) > 0.05 {
		t.Errorf("%d points smooth to %v, want 2; their extremes would give 6", len(c.Points), got)
	}
}

// textsOf parses an SVG file, and returns its texts and how many it has of each class and element.
func textsOf(svg []byte) (texts []string, counts map[string]int, err error) {
	counts = map[string]int{}
	for decoder := xml.NewDecoder(bytes.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return texts, counts, nil
		} else if err != nil {
			return nil, nil, err
		}
		switch token := token.(type) {
		case xml.CharData:
			if len(bytes.TrimSpace(token)) > 0 {
				texts = append(texts, string(token))
			}
		case xml.StartElement:
			counts[token.Name.Local]++
			if i := slices.IndexFunc(token.Attr, func(a xml.Attr) bool { return a.Name.Local == "class" }); i >= 0 {
				counts["."+token.Attr[i].Value]++
			}
		}
	}
}

func TestAnyValuesAndAnyLabelMakeASoundFigure(t *testing.T) {
	js := goja.New()
	_, err := js.RunString(script(figureScripts))
	must(t, err)
	rapid.Check(t, func(t *rapid.T) {
		var values []logged
		for step, v := range rapid.SliceOfN(rapid.Float32Range(-math.MaxFloat32, math.MaxFloat32), 1, 5).Draw(t, "values") {
			values = append(values, logged{step, float64(v)})
		}
		request, _ := json.Marshal(figureRequest{
			Chart: chart{Goal: rapid.SampledFrom([]goal{"", less, more}).Draw(t, "goal"), Curves: []curve{newCurve("", values)}},
			Rows:  []row{{Label: "<script>\x00" + rapid.StringN(0, 8, -1).Draw(t, "label")}},
		})
		svg, err := js.RunString(fmt.Sprintf("requestedFigure(%s)", request))
		if err != nil {
			t.Fatal(err)
		}
		_, counts, err := textsOf([]byte(svg.String()))
		// The texts are two titles, the label, and at least two ticks on each axis.
		if err != nil || counts["text"] < 7 || counts["script"] > 0 || counts["circle"] != len(values) || strings.Contains(svg.String(), "NaN") {
			t.Fatalf("got %v from %s", err, svg)
		}
	})
}

func TestWhichAddressesAreLoopback(t *testing.T) {
	for address, want := range map[string]bool{
		"127.0.0.1:0": true, "localhost:6007": true, "[::1]:1": true,
		"": false, ":6007": false, "0.0.0.0:6007": false, "[::]:1": false, "192.0.2.1:1": false, "other.test:1": false,
	} {
		if got := IsLoopback(address); got != want {
			t.Errorf("%q: got %v", address, got)
		}
	}
}

// An openListener is on loopback, but says that it is on every network.
type openListener struct{ net.Listener }

func (openListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero} }

func TestOnlyAServerOnLoopbackChecksItsName(t *testing.T) {
	for open, want := range map[bool]int{false: http.StatusForbidden, true: http.StatusOK} {
		l, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		must(t, err)
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+l.Addr().String(), nil)
		must(t, err)
		if req.Host = "other.test"; open {
			l = openListener{l}
		}
		ctx, stop := context.WithCancel(t.Context())
		r, served := reportOf(t.TempDir()), make(chan error)
		go func() { served <- r.Serve(ctx, l) }()
		response, err := http.DefaultClient.Do(req)
		stop()
		must(t, errors.Join(err, <-served))
		must(t, response.Body.Close())
		if response.StatusCode != want {
			t.Errorf("open to others: %v; got status %d, want %d", open, response.StatusCode, want)
		}
	}
}
