package report

import (
	"context"
	"fmt"
	"html"
	"math"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/internal/tinyrun"
	"github.com/lingo/lingo/runtime"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// train trains tiny.star, and returns its last evaluation.
func train(t *testing.T, logdir string, sets ...string) runtime.Record {
	t.Helper()
	e, err := runtime.Open("tiny.star", runtime.Options{Sets: sets})
	must(t, err)
	results, err := e.Train(t.Context(), runtime.TrainOptions{RunOptions: runtime.RunOptions{Logdir: logdir, Device: runtime.DeviceCPU}})
	must(t, err)
	return results[0]
}

func wantMentions(t *testing.T, page string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(page, text) {
			t.Errorf("the page lacks %q", text)
		}
	}
}

// browse returns the document that Chromium has, once that much of the page's time has passed.
func browse(t *testing.T, url string, after time.Duration) string {
	t.Helper()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(),
		fmt.Sprint("--virtual-time-budget=", after.Milliseconds()), "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it will not start as root otherwise
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, testenv.Program(t, "chromium"), append(args, url)...).Output()
	must(t, err)
	return string(dom)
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
	right := 0
	for i, r := range newMatrix(confusions[0]).Rows {
		right += r.Cells[i].Count
		for _, c := range r.Cells {
			got[i] += c.Count
		}
	}
	if got != want || float64(right)/float64(len(labels)) != accuracy {
		t.Errorf("got classes of %v with %d right, want %v and an accuracy of %v", got, right, want, accuracy)
	}
}

func TestManyClassesGiveTheCommonestMistakes(t *testing.T) {
	m := newMatrix(runtime.Confusion{Classes: 1 << 24, Counts: map[runtime.Outcome]int{
		{Label: 1, Predicted: 1}: 9, {Label: 2, Predicted: 70}: 1, {Label: 500, Predicted: 3}: 4,
	}})
	if diff := cmp.Diff([]tally{{"500", "3", 4, 100, false}, {"2", "70", 1, 100, false}}, m.Mistakes); diff != "" || m.Rows != nil {
		t.Errorf("got %d rows, and (-want +got):\n%s", len(m.Rows), diff)
	}
}

func TestEveryPointFallsWithinItsChart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Float32Range(-math.MaxFloat32, math.MaxFloat32), 1, 5).Draw(t, "values")
		var own curve
		for step, v := range values {
			own.points = append(own.points, point{step, float64(v)})
		}
		c := chart{Curves: []curve{own}}
		c.draw()
		for _, d := range c.Curves[0].Dots {
			if inside := plotLeft <= d.X && d.X <= plotRight && plotTop <= d.Y && d.Y <= plotBottom; !inside || len(c.YTicks) < 2 {
				t.Fatalf("got the point %v, and the ticks %v", d, c.YTicks)
			}
		}
	})
}

func TestThinningKeepsSpikesAndEnds(t *testing.T) {
	points := make([]point, 10_000)
	for i := range points {
		points[i] = point{i, math.Sin(float64(i))}
	}
	points[4321].value = 9
	got := thin(points)
	if len(got) > maxPoints || !slices.Contains(got, points[4321]) || got[0] != points[0] || got[len(got)-1] != points[9999] {
		t.Errorf("got %d points: %v", len(got), got)
	}
}

const markup = `</title></pre><img><script>alert(1)</script>'&lt;`

func TestClassNamesStayText(t *testing.T) {
	m := newMatrix(runtime.Confusion{Classes: 2, Names: []string{`">` + markup, "b"}})
	var out strings.Builder
	must(t, pageTemplate().ExecuteTemplate(&out, "matrix", m))
	wantMentions(t, out.String(), html.EscapeString(`">`+markup))
	if strings.Contains(out.String(), "<img") {
		t.Errorf("a name became markup:\n%s", &out)
	}
}

func TestThePageInABrowser(t *testing.T) {
	tinyrun.Enter(t)
	train(t, "a")
	train(t, "b&amp;", fmt.Sprintf("name=%q", markup), "train.learner.learning_rate=0.02",
		fmt.Sprintf(`input[%q]=IdxImages(images="test-images.idx", labels="test-labels.idx", shape=[8, 8, 1], batch_size=16)`, markup))
	page, err := (&Report{Folders: []string{"a", "b&amp;"}}).HTML(t.Context())
	must(t, err)
	path, err := filepath.Abs("report.html")
	must(t, err)
	must(t, os.WriteFile(path, page, 0o666))

	dom := browse(t, "file://"+filepath.ToSlash(path), time.Second)
	const text = `&lt;/title&gt;&lt;/pre&gt;&lt;img&gt;&lt;script&gt;alert(1)&lt;/script&gt;'&amp;lt;`
	wantMentions(t, dom, "<title>a, b&amp;amp; · lingo</title>", "<b>loss</b> "+text, "<b>Confusion</b> "+text+" at step 20",
		"<th>train.learner.learning_rate</th>", "<mark>0.02</mark>", "<td>Conv2D</td>")
	if found := regexp.MustCompile(`<(img|script|link)|https?:`).FindString(dom); found != "" {
		t.Errorf("the page has %q", found)
	}
	// Each run has 4 curves of training, and 2 for each of its other splits.
	if curves, matrices := strings.Count(dom, `class="curve"`), strings.Count(dom, `class="matrix"`); curves != 14 || matrices != 3 {
		t.Errorf("got %d curves and %d matrices, want 14 and 3", curves, matrices)
	}
}

func TestServingFollowsTheRun(t *testing.T) {
	tinyrun.Enter(t)
	train(t, "run", "train.max_steps=7")
	r := &Report{Folders: []string{"run"}}
	before, err := r.HTML(t.Context())
	must(t, err)
	wantMentions(t, string(before), "test at step 7:")

	l, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- r.Serve(ctx, l) }()
	defer func() {
		stop()
		must(t, <-served)
	}()
	url := "http://" + l.Addr().String() + "/"

	for host, want := range map[string]int{"localhost:1": http.StatusOK, "[::1]": http.StatusOK, "other.test": http.StatusForbidden} {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		must(t, err)
		req.Host = host
		response, err := http.DefaultClient.Do(req)
		must(t, err)
		must(t, response.Body.Close())
		if response.StatusCode != want {
			t.Errorf("as %s: got status %d, want %d", host, response.StatusCode, want)
		}
	}
	train(t, "run", "train.max_steps=14")
	wantMentions(t, browse(t, url, 4*time.Second), "test at step 14:", `id="status">live, as of`)
}
