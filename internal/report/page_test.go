package report

import (
	"context"
	"fmt"
	"math"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/internal/browser"
	"github.com/lingo/lingo/internal/tinyrun"
)

var (
	wide   = browser.Window{Width: 1280, Height: 800}
	narrow = browser.Window{Width: 390, Height: 800}
)

const lossChart = `[data-name="train/loss"] `

// A visit is one test of the page, in a folder that has tiny.star.
type visit struct {
	*testing.T
	browser.Page
	chromium *browser.Chromium
}

func (v *visit) open(r *Report, w browser.Window) {
	v.Helper()
	path, err := filepath.Abs("report.html")
	must(v.T, err)
	must(v.T, os.WriteFile(path, pageOf(v.T, r), 0o666))
	v.Page = v.chromium.Open(v.T, "file://"+filepath.ToSlash(path), w)
}

// serve opens a live page, and returns its address.
func (v *visit) serve(r *Report, w browser.Window) string {
	v.Helper()
	l, err := new(net.ListenConfig).Listen(v.Context(), "tcp", "127.0.0.1:0")
	must(v.T, err)
	ctx, stop := context.WithCancel(v.Context())
	served := make(chan error)
	go func() { served <- r.Serve(ctx, l) }()
	v.Cleanup(func() {
		stop()
		must(v.T, <-served)
	})
	url := "http://" + l.Addr().String() + "/"
	v.Page = v.chromium.Open(v.T, url, w)
	return url
}

// want checks the text of each element that a selector matches against a pattern.
func (v *visit) want(selector string, patterns ...string) {
	v.Helper()
	matches := func(text, pattern string) bool { return regexp.MustCompile("^(" + pattern + ")$").MatchString(text) }
	if got := v.Texts(selector); !slices.EqualFunc(got, patterns, matches) {
		v.Errorf("%s: got %q, want %q", selector, got, patterns)
	}
}

func (v *visit) wantCount(selector string, want int) {
	v.Helper()
	if got := len(v.Texts(selector)); got != want {
		v.Errorf("got %d of %s, want %d", got, selector, want)
	}
}

func (v *visit) holds(condition string) {
	v.Helper()
	if !browser.Value[bool](v.Page, condition) {
		v.Errorf("want %s", condition)
	}
}

func TestThePageInChromium(t *testing.T) {
	chromium := browser.StartChromium(t)
	for name, test := range map[string]func(*visit){
		"each run has its own values":    ownValues,
		"a failure shows with its cause": failure,
		"26 runs of two kinds":           manyRuns,
		"hover, zoom, smooth and hide":   workingWithACurve,
		"one run runs away":              runaway,
		"a live page follows the runs":   livePage,
		"a folder with strays":           strays,
		"best is one step throughout":    oneStep,
		"seeds join and save":            seedsAndFigure,
		"text stays text":                textStaysText,
	} {
		t.Run(name, func(t *testing.T) {
			tinyrun.Enter(t)
			test(&visit{T: t, chromium: chromium})
		})
	}
}

func TestThePageInFirefox(t *testing.T) {
	tinyrun.Enter(t)
	train(t, "runs/a")
	train(t, "runs/b", "random_seed=2")
	got := browser.InFirefox(t, pageOf(t, reportOf("runs")),
		`['tr.run', '[data-name="test/loss"] .curve', '.gallery img'].map((s) => [...page.querySelectorAll(s)].filter((e) => e.getBoundingClientRect().width > 50).length)`)
	if got != "2,2,12" {
		t.Errorf("got %s rows, curves and images, want 2,2,12", got)
	}
}

func ownValues(v *visit) {
	var losses []float64
	for i, optimizer := range []string{"Adam(beta1=0.5)", "Adam()", "SGD()"} {
		losses = append(losses, train(v.T, fmt.Sprint("runs/", i), "train.learner.optimizer="+optimizer).Loss)
	}
	v.open(reportOf("runs"), wide)
	v.want("th.param", "optimizer", "beta1")
	v.want("td.param", "Adam", `0\.5`, "Adam", `0\.9`, "SGD", "–")

	slices.Sort(losses)
	spelled := []string{fmt.Sprintf("%.4f", losses[0]), fmt.Sprintf("%.4f", losses[1]), fmt.Sprintf("%.4f", losses[2])}
	v.want("td.state + td mark", spelled[0])
	v.Click("th.result button")
	v.want("td.state + td", spelled...)
	v.Click("th.result button")
	v.want("td.state + td", spelled[2], spelled[1], spelled[0])
	for _, beta1 := range [][]string{{`0\.5`, `0\.9`, "–"}, {`0\.9`, `0\.5`, "–"}} {
		v.Click("th.param:last-child button")
		v.want("td.param:last-child", beta1...)
	}
}

func failure(v *visit) {
	sets := []string{"train.max_steps=60", "eval.interval_steps=20"}
	train(v.T, "runs/sound", append(sets, "train.learner.learning_rate=1e-5")...)
	train(v.T, "runs/slow", append(sets, "train.learner.learning_rate=1e-6")...)
	late := "train.learner.lr_schedule=PiecewiseConstantSchedule(boundaries=[57], values=[1.0, 1e32])"
	if _, err := trainFile(v.T, "tiny.star", "runs/diverged", append(sets, late)...); err == nil {
		v.Fatal("the run did not diverge")
	}
	v.open(reportOf("runs"), wide)
	v.want("[data-failed] .state", "failed")
	v.want("[data-failed] .reason", `step (59|60): .*not finite.*; cause: .*`)
	v.wantCount("[data-failed] mark", 0) // though it had the best loss at step 40
	v.wantCount("td.state + td mark", 1)
	v.Click("[data-failed] a")
	v.want("#details .warning", "There is no list of mistakes: .*not finite")
}

const regressor = `
experiment = Regressor(
    input = {split: Table(file_pattern = "rows.csv", label = "y", batch_size = 4) for split in ["train", "test"]},
    layers = [],
    train = Train(max_steps = 2, learner = Learner(learning_rate = 0.01)),
)
`

// contrasts has that of each curve's color with its card, as WCAG defines it.
const contrasts = `{
	const luminance = (color) => color.match(/\d+/g).slice(0, 3).map((c) => c / 255)
		.map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4))
		.reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
	const card = luminance(getComputedStyle(document.querySelector('.chart')).backgroundColor);
	[...document.querySelectorAll('[data-name="test/loss"] .curve path')]
		.map((path) => luminance(getComputedStyle(path).stroke) / card).map((ratio) => Math.max(ratio, 1 / ratio));
}`

func manyRuns(v *visit) {
	for i := range 25 {
		train(v.T, fmt.Sprint("runs/", i), "train.max_steps=1", fmt.Sprintf("train.learner.learning_rate=%de-3", 1+i/5), fmt.Sprintf("layers[4].rate=0.%d", 1+i%5))
	}
	must(v.T, os.WriteFile("rows.csv", []byte("x,y\n1,2\n2,4\n3,7\n4,8\n"), 0o666))
	must(v.T, os.WriteFile("regressor.star", []byte(regressor), 0o666))
	_, err := trainFile(v.T, "regressor.star", "runs/regressor")
	must(v.T, err)
	r := reportOf("runs")
	for _, w := range []browser.Window{wide, {Width: narrow.Width, Height: narrow.Height, Dark: true}} {
		v.open(r, w)
		if got := browser.Value[[]float64](v.Page, contrasts); len(got) != 26 || slices.Min(got) < 3 {
			v.Errorf("in %+v, got the contrasts %.2f, want 26 of at least 3", w, got)
		}
	}
	v.holds(`new Set([...document.querySelectorAll('.chips path')].map((path) => path.outerHTML)).size === 26`)
	v.want("th.param", "experiment", "learning_rate", "rate")
	v.holds(`[...document.querySelectorAll('tr.run')].every((row) => row.offsetHeight < 80)`)

	// The window is narrow now.
	v.Hover("td.result + td.result", 0.5)
	v.Page.Run(`document.getElementById('table').scrollLeft = 200`)
	if label := v.Box("tbody .label"); label.Left < 0 || label.Left+label.Width > 220 {
		v.Errorf("after scrolling, the label is at %+v", label)
	}
	v.holds(`document.getElementById('table').scrollLeft === 200 && document.documentElement.scrollWidth <= innerWidth`)
	v.Click("tbody:last-child a")
	v.want(".samples td:nth-child(2)", "[2478]", "[2478]", "[2478]", "[2478]")
}

func workingWithACurve(v *visit) {
	train(v.T, "run")
	logLosses(v.T, "run", 100, func(step int) float64 { return float64(step + 10*(step%2)) })
	v.open(reportOf("run"), wide)
	readout := func() (step int, value float64) {
		v.Hover(lossChart+".curve", 0.5)
		_, err := fmt.Sscanf(v.Texts(".tooltip")[0], "step %d tiny %g", &step, &value)
		must(v.T, err)
		return step, value
	}
	if step, value := readout(); step < 48 || step > 53 || value != float64(step+10*(step%2)) {
		v.Errorf("got %v at step %d", value, step)
	}

	v.Drag(lossChart+".curve", 0.2, 0.4)
	v.want(`[name="reset zoom"]`, "steps 2[01]–4[01] ×")
	if ticks := v.Texts(lossChart + ".steps text"); !slices.Contains(ticks, "30") || slices.Contains(ticks, "60") {
		v.Errorf("zoomed in, the ticks are %v", ticks)
	}
	v.Click(`[name="reset zoom"]`)
	v.Click(lossChart + "[name=log]")
	v.want(lossChart+".values text", "2", "5", "10", "20", "50", "100")

	v.Click(".slider input")
	v.want(".slider output", "3 steps")
	step, got := readout()
	var sum, weights float64
	for earlier := 1; earlier <= step; earlier++ {
		weight := math.Exp(float64(earlier-step) / 3)
		sum, weights = sum+weight*float64(earlier+10*(earlier%2)), weights+weight
	}
	if math.Abs(got-sum/weights) > 0.001 {
		v.Errorf("smoothed, got %v at step %d, want %v", got, step, sum/weights)
	}

	v.Click(".chips button")
	v.wantCount(".curve", 0)
	v.Click("#table input")
	v.wantCount(lossChart+".curve", 1)
}

func runaway(v *visit) {
	for i, loss := range []func(int) float64{
		func(step int) float64 { return 2 - float64(step)/50 },
		func(step int) float64 { return 2 - float64(step)/100 },
		func(step int) float64 { return 2 * math.Pow(5e8, float64(step)/60) },
	} {
		dir := fmt.Sprint("runs/", i)
		train(v.T, dir, fmt.Sprint("random_seed=", i))
		logLosses(v.T, dir, 60, loss)
	}
	v.open(reportOf("runs"), wide)
	if height := v.Box(lossChart + ".curve").Height; height < 80 {
		v.Errorf("the first curve is %v pixels tall", height)
	}
	v.want(lossChart+".remarks", "1 curve beyond the axis")
	v.wantCount(lossChart+".exits", 1)
	v.Click(lossChart + "[name=outliers]")
	v.wantCount(lossChart+".exits", 0)
	v.want(lossChart+".values text:last-child", "1e[89]")
}

func livePage(v *visit) {
	train(v.T, "runs/b", "random_seed=2", "train.max_steps=7")
	train(v.T, "runs/c", "random_seed=3", "train.max_steps=7")
	url := v.serve(reportOf("runs/b", "runs/c"), narrow) // as a shell expands runs/*
	v.Click("summary")
	v.Page.Run(`document.getElementById('table').scrollLeft = 120; getSelection().selectAllChildren(document.querySelector('#table a'))`)

	must(v.T, os.Rename("runs/c", "moved"))
	train(v.T, "a", "random_seed=1", "train.max_steps=7")
	must(v.T, os.Rename("a", "runs/a"))
	v.Await(`document.querySelector('#table a').textContent === 'random_seed=1'`)
	v.want("#table a", "random_seed=1", "random_seed=2")
	v.want("main > .warning", "passing over runs.c: .*")
	v.holds(`document.getElementById('table').scrollLeft === 120`)
	v.holds(`getSelection().toString() === 'random_seed=2' && document.querySelector('details').open`)

	train(v.T, "runs/b", "random_seed=2", "train.max_steps=14")
	v.Await(`document.querySelector('.confusion figcaption')?.textContent.includes('At step 14')`)

	for host, want := range map[string]int{"localhost:1": http.StatusOK, "[::1]": http.StatusOK, "other.test": http.StatusForbidden} {
		req, err := http.NewRequestWithContext(v.Context(), http.MethodGet, url+"content.json", nil)
		must(v.T, err)
		req.Host = host
		response, err := http.DefaultClient.Do(req)
		must(v.T, err)
		must(v.T, response.Body.Close())
		if response.StatusCode != want {
			v.Errorf("as %s: got status %d, want %d", host, response.StatusCode, want)
		}
	}
}

func strays(v *visit) {
	train(v.T, "runs/sound")
	train(v.T, "runs/damaged")
	must(v.T, os.WriteFile("runs/damaged/run.json", []byte("{"), 0o666))
	must(v.T, os.WriteFile("runs/notes.txt", nil, 0o666))
	v.open(reportOf("runs"), wide)
	v.want("#table a", "tiny")
	v.want(".warning", "passing over runs.damaged: .*")
	v.open(reportOf("runs/notes.txt", "runs/sound"), wide)
	v.want("#table a", "tiny")
	v.want(".warning", "passing over runs.notes.txt: .*")
}

func oneStep(v *visit) {
	train(v.T, "run", "eval.interval_steps=5", `train.keep_best=MetricHistory(split="test", minimize=False)`)
	r := reportOf("run")
	for _, best := range []bool{false, true} {
		r.Options.Best = best
		v.open(r, wide)
		step := v.Texts("td.count")[0]
		accuracy, err := strconv.ParseFloat(v.Texts("td.result")[1], 64)
		must(v.T, err)
		if (step == "20") == best {
			v.Errorf("with best=%v, the table has step %s", best, step)
		}
		v.want(".review figcaption .soft", "At step "+step+", .*", fmt.Sprintf("At step %s, %.0f of 37 right .*", step, 37*accuracy))
	}
}

func seedsAndFigure(v *visit) {
	for i := range 6 {
		train(v.T, fmt.Sprint("runs/", i), fmt.Sprint("random_seed=", i%3), fmt.Sprint("layers[0].filters=", 2+i/3))
	}
	r := reportOf("runs")
	v.open(r, wide)
	v.wantCount(lossChart+".curve", 6)
	v.Click(`[name="Join seeds"]`)
	v.want("td.state + td", `\S+ ± \S+`, `\S+ ± \S+`)
	v.wantCount(lossChart+".band", 2)

	saved := v.Download(lossChart+"[name=svg]", "train-loss.svg")
	drawn, err := read(v.T, r).SVG(Figure{Chart: "train/loss"})
	must(v.T, err)
	if diff := cmp.Diff(string(drawn), string(saved)); diff != "" {
		v.Errorf("the figures differ (-command +page):\n%s", diff)
	}
	texts, counts, err := textsOf(saved)
	must(v.T, err)
	for _, text := range []string{"step", "train loss", "filters=2", "filters=3", "Mean ± standard deviation over 3 seeds."} {
		if !slices.Contains(texts, text) {
			v.Errorf("the figure lacks %q among %q", text, texts)
		}
	}
	if counts[".band"] != 2 || counts["script"]+counts["style"] > 0 {
		v.Errorf("the figure has %v", counts)
	}
}

func textStaysText(v *visit) {
	const markup = `</script><!--<img>'&lt;`
	train(v.T, "runs/a")
	train(v.T, "runs/b&amp;", fmt.Sprintf("name=%q", markup),
		fmt.Sprintf(`input[%q]=IdxImages(images="test-images.idx", labels="test-labels.idx", shape=[8, 8, 1], batch_size=16)`, markup))
	v.open(reportOf("runs"), wide)
	v.Hover(`[data-name="test/loss"] .curve`, 0.5)
	v.wantCount("img:not([src])", 0)
	v.wantCount("script", 2)
	for _, selector := range []string{"#table a", "th.result", ".chips", ".chart h3", ".tooltip", "#details select", ".review h3"} {
		if texts := v.Texts(selector); !slices.ContainsFunc(texts, regexp.MustCompile(regexp.QuoteMeta(markup)).MatchString) {
			v.Errorf("%s lacks the name: %q", selector, texts)
		}
	}
	v.holds(`performance.getEntriesByType('resource').length === 0 && [...document.images].every((image) => image.naturalWidth === 8)`)
}
