package experiments_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lingo/lingo/experiments"
	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime"
)

// libraries are the files that are no experiments.
var libraries = []string{"ptb.star", "multi30k.star"}

// These make any run brief. The models stay whole.
const (
	steps            = 3
	batchSize        = params.Int(2)
	evaluatedSamples = params.Int(4)
)

func TestEveryExperimentTrains(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.CopyFS(".", experiments.Files()); err != nil {
		t.Fatal(err)
	}
	provideWeather(t)
	files, err := fs.Glob(experiments.Files(), "*.star")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		if _, untrained := publishedFigures[file]; untrained || slices.Contains(libraries, file) {
			continue
		}
		name := strings.TrimSuffix(file, ".star")
		t.Run(name, func(t *testing.T) { train(t, name) })
	}
}

// provideWeather makes up the table of forecast.star: four days of each of its splits.
func provideWeather(t *testing.T) {
	t.Helper()
	table := []byte("origin,time_hour,temp,dewp,humid,pressure,wind_dir,hour\n")
	for _, month := range []int{8, 9, 11} {
		for i := range 4 * 24 {
			table = fmt.Appendf(table, "JFK,2013-%02d-%02d %02d:00,%d,%d,50,1000,90,%[3]d\n", month, 1+i/24, i%24, 40+i%17, 30+i%5)
		}
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{"nycflights13/weather.csv": {Data: table}}); err != nil {
		t.Fatal(err)
	}
	t.Setenv("LINGO_DATA", dir+string(os.PathListSeparator)+os.Getenv("LINGO_DATA"))
}

// train takes NAME.star through a few steps in runs/NAME, after any run that it starts from.
func train(t *testing.T, name string) {
	t.Helper()
	e, err := runtime.Open(name+".star", runtime.Options{Sets: []string{"train.max_epochs=None", fmt.Sprint("train.max_steps=", steps)}})
	if err != nil {
		t.Fatal(err)
	}
	for _, node := range nodes(e.Params) {
		for field, value := range maps.Collect(node.All()) {
			switch splits, _ := value.(*params.Map); {
			case (field.Name == "batch_size" || field.Name == "batch_tokens") && value != (params.None{}):
				err = errors.Join(err, node.Set(field.Name, batchSize, params.Origin{}))
			case field.Name == "input" && splits != nil && len(splits.Keys()) > 0:
				err = errors.Join(err, node.Set("eval.samples_per_summary", evaluatedSamples, params.Origin{}))
			case field.Name == "source" && node.Class().Name == "WarmStart":
				train(t, path.Base(value.(params.File).Name))
			case field.Name == "source" && node.Class().Name == "Pretrained":
				model, _, _ := strings.Cut(strings.TrimPrefix(value.(params.File).Name, "hf://"), "@")
				testenv.Published(t, model)
			}
		}
	}
	if err != nil {
		t.Fatal(err)
	}

	// A loss that is not finite is an error too.
	results, err := e.Train(t.Context(), runtime.TrainOptions{RunOptions: runtime.RunOptions{Logdir: path.Join("runs", name), Device: runtime.DeviceCPU}})
	mustHaveRun(t, err)
	if len(results) == 0 {
		t.Fatal("got no results")
	}
	for _, r := range results {
		if r.Step != steps || r.Mode != runtime.ModeEval || r.Loss <= 0 {
			t.Errorf("got %+v, want the loss of an evaluation after %d steps", r, steps)
		}
	}
}

// nodes returns every node within v.
func nodes(v params.Value) (all []*params.Params) {
	switch v := v.(type) {
	case *params.Params:
		all = append(all, v)
		for _, child := range v.All() {
			all = append(all, nodes(child)...)
		}
	case *params.List:
		for _, child := range v.All() {
			all = append(all, nodes(child)...)
		}
	case *params.Map:
		for _, child := range v.All() {
			all = append(all, nodes(child)...)
		}
	}
	return all
}
