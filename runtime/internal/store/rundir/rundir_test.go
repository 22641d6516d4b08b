package rundir

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, []byte(content), 0o666))
}

func names(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

// start begins a run in d, for an experiment in the folder above it.
func start(t *testing.T, d Dir) *Writer {
	t.Helper()
	w, err := d.Acquire()
	must(t, err)
	t.Cleanup(func() { must(t, w.Close()) })
	must(t, w.RecordLaunch(Launch{LingoVersion: "test"}, d.Join("../e.star"), "", nil))
	return w
}

func at(step int) *checkpoint.Checkpoint {
	return &checkpoint.Checkpoint{
		State:   checkpoint.State{Step: step},
		Tensors: []checkpoint.Tensor{{Name: "w", Shape: []int{100}, Data: make([]float32, 100)}},
	}
}

func TestDefault(t *testing.T) {
	for name, want := range map[string]string{
		"lenet5_wide-2":         "lenet5_wide-2",
		"../../etc/passwd":      "etc_passwd",
		`a b:c\d*`:              "a_b_c_d",
		"größe":                 "größe",
		"..":                    "run",
		"":                      "run",
		strings.Repeat("é", 99): strings.Repeat("é", maxNameRunes),
	} {
		equal(t, Default(name, "abc"), Dir(filepath.Join("runs", want+"-abc")))
	}
}

func TestWhatMayBecomeARun(t *testing.T) {
	for _, tt := range []struct{ name, file, content, wantErr string }{
		{"cut short after the lock", lockFile, "", ""},
		{"cut short within run.json", tempPrefix + "run", `{"form`, ""},
		{"cut short by the first release", "events.out.tfevents.1700000000.lingo.000001", "", ""},
		{"a project", ExperimentFile, "experiment = 1", "it has experiment.star but no run.json"},
		{"another tool's run", InfoFile, `{"format_version": 1}`, "is not lingo's"},
		{"a later format", InfoFile, `{"lingo_version": {}, "format_version": 2}`, "format version 2 is newer"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			d := Dir(t.TempDir())
			write(t, d.Join(tt.file), tt.content)
			if tt.wantErr == "" {
				start(t, d)
				equal(t, slices.DeleteFunc(names(t, string(d)), func(name string) bool { return strings.HasPrefix(name, "events") }), []string{lockFile, InfoFile})
				return
			}
			if _, err := d.Acquire(); err == nil || !strings.Contains(err.Error(), tt.wantErr) {
				t.Errorf("got error %v, want %q", err, tt.wantErr)
			}
			equal(t, names(t, string(d)), []string{tt.file})
		})
	}
}

func TestOneWriterAtATime(t *testing.T) {
	d := Dir(t.TempDir())
	first := start(t, d)
	if _, err := d.Acquire(); !errors.Is(err, ErrBusy) {
		t.Fatalf("got error %v, want ErrBusy", err)
	}
	must(t, first.Close())
	start(t, d)
}

func TestFreshPassesOverWhatIsTaken(t *testing.T) {
	d := Dir(filepath.Join(t.TempDir(), "run"))
	must(t, start(t, d).Close())
	write(t, (d + "-2").Join("notes.txt"), "")
	for _, want := range []Dir{d + "-3", d + "-4"} { // the first is only locked so far
		w, err := (d + "/").AcquireFresh()
		must(t, err)
		t.Cleanup(func() { must(t, w.Close()) })
		equal(t, w.Dir, want)
	}
}

func TestExperimentDirSurvivesAMove(t *testing.T) {
	root := t.TempDir()
	path := func(name string) string { return filepath.Join(root, name) }
	check := func(run, want string) {
		t.Helper()
		got, err := Dir(path(run)).ExperimentDir()
		must(t, err)
		equal(t, got, path(want))
	}
	must(t, start(t, Dir(path("project/run"))).Close())
	must(t, os.CopyFS(path("copy"), os.DirFS(path("project/run"))))
	check("copy", "project")
	write(t, path("project/e.star"), "")
	must(t, os.CopyFS(path("twin"), os.DirFS(path("project"))))
	check("twin/run", "twin")
	must(t, os.Rename(path("project"), path("moved")))
	check("moved/run", "moved")
}

func TestRetain(t *testing.T) {
	w := start(t, Dir(t.TempDir()))
	const first = `{"step": 1, "mode": "train", "note": "kept as it is"}` + "\n"
	write(t, w.Join(metricsFile), first+"\x00\x00\n"+`{"step":9,"mode":"train"}`+"\n"+`{"step":2,"mode":"eval"}`)
	kept, err := w.Retain(func(r summary.Record) bool { return r.Step < 5 })
	must(t, err)
	equal(t, kept, []summary.Record{{Step: 1, Mode: summary.Train}})
	must(t, w.Append(summary.Record{Step: 2, Mode: summary.Eval}))
	got, err := os.ReadFile(w.Join(metricsFile))
	must(t, err)
	equal(t, string(got), first+`{"step":2,"mode":"eval","split":"","loss":0,"epoch":0,"elapsed_s":0}`+"\n")
}

func TestSaveKeepsTheNewest(t *testing.T) {
	w := start(t, Dir(t.TempDir()))
	write(t, w.CheckpointPath(1)+".best", "")
	for _, step := range []int{8, 99_999_999, 100_000_000} {
		must(t, w.Save(at(step), 2))
	}
	equal(t, names(t, w.Join(checkpointsDir)),
		[]string{"step-00000001.safetensors.best", "step-100000000.safetensors", "step-99999999.safetensors"})
	c, err := w.Newest(func(err error) { t.Error(err) })
	must(t, err)
	defer c.Close()
	equal(t, c.State, at(100_000_000).State)
}

func TestDamagedCheckpointsArePassedOver(t *testing.T) {
	w := start(t, Dir(t.TempDir()))
	for step := 1; step <= 3; step++ {
		must(t, w.Save(at(step), 0))
	}
	must(t, os.Truncate(w.CheckpointPath(2), 5))
	must(t, os.Rename(w.CheckpointPath(3), w.CheckpointPath(4)))
	var warnings []string
	c, err := w.Newest(func(err error) { warnings = append(warnings, err.Error()) })
	must(t, err)
	defer c.Close()
	equal(t, c.State, at(1).State)
	equal(t, warnings, []string{
		w.CheckpointPath(4) + " is damaged (it holds step 3)",
		w.CheckpointPath(2) + " is damaged (it has only 5 bytes)",
	})
	must(t, w.SetAsideAfter(1))
	equal(t, names(t, w.Join(checkpointsDir)),
		[]string{"step-00000001.safetensors", "step-00000002.safetensors.damaged", "step-00000004.safetensors.damaged"})
}

// smallDisk takes so many bytes, and is then full.
type smallDisk struct {
	io.Writer
	room *int
}

func (d smallDisk) Write(p []byte) (int, error) {
	n, err := d.Writer.Write(p[:min(len(p), *d.room)])
	if *d.room -= n; err == nil && n < len(p) {
		err = &os.PathError{Op: "write", Path: "file", Err: syscall.ENOSPC}
	}
	return n, err
}

func TestFullDisk(t *testing.T) {
	record := func(step int) summary.Record { return summary.Record{Step: step, Mode: summary.Train} }
	const withinEvent = 100
	for _, room := range []int{0, 30, withinEvent, 180, 480} { // or within the record, the header and the data
		w := start(t, Dir(t.TempDir()))
		must(t, w.Append(record(1)))
		must(t, w.Save(at(1), 1))

		path := w.Join(metricsFile)
		if room == withinEvent {
			path = w.Join(w.events.name())
		}
		w.wrap = func(f io.Writer) io.Writer { return smallDisk{f, &room} }
		err := w.Append(record(2))
		if err == nil {
			path, err = w.CheckpointPath(2), w.Save(at(2), 1)
		}
		want := "cannot write " + path + ": no space left on device"
		if runtime.GOOS != "windows" { // whose own code for it differs
			want += "; free some space"
		}
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got error %v, want %q", err, want)
		}
		equal(t, names(t, w.Join(checkpointsDir)), []string{"step-00000001.safetensors"})
		must(t, w.Close())

		w = start(t, w.Dir)
		c, err := w.Newest(func(err error) { t.Error(err) })
		must(t, err)
		defer c.Close()
		equal(t, c.State, at(1).State)
		kept, err := w.Retain(func(r summary.Record) bool { return r.Step <= c.Step })
		must(t, err)
		equal(t, kept, []summary.Record{record(1)})
	}
}

func TestACheckpointVouchesForItsAssets(t *testing.T) {
	w := start(t, Dir(t.TempDir()))
	must(t, w.WriteAssets(map[string][]byte{"a.json": []byte("abc")}))
	first := at(1)
	must(t, w.Save(first, 0))
	equal(t, *first.Files["a.json"], "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad") // from FIPS 180
	must(t, w.Close())

	w = start(t, w.Dir)
	w.InheritAssets(&first.State)
	must(t, w.Save(at(2), 0))
	write(t, w.Join("a.json"), "abd")
	_, errNewest := w.Newest(func(err error) { t.Error(err) })
	must(t, os.Remove(w.Join("a.json")))
	_, errFile := OpenCheckpoint(w.CheckpointPath(1))
	for want, err := range map[string]error{"a.json is not the file that step 2 was trained with": errNewest, "a.json is missing": errFile} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want %q", err, want)
		}
	}
}
