package rundir

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzFolder(f *testing.F) {
	f.Add(`{"format_version":1,"lingo_version":"v1","experiment_dir":"/a","experiment_dir_from_run":"../..","resumes":[{"from_step":2}]}`,
		`{"step":1,"mode":"train","loss":2}`+"\n"+`{"step":2,"mo`)
	d := Dir(f.TempDir())
	f.Fuzz(func(t *testing.T, info, log string) {
		for name, content := range map[string]string{InfoFile: info, metricsFile: log} {
			if err := os.WriteFile(d.Join(name), []byte(content), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		if records, err := d.Records(); err != nil || len(records) > strings.Count(log, "\n") {
			t.Errorf("got %v, %v, want at most a record for each whole line", records, err)
		}
		started, err := d.HasRun()
		if !started {
			if err == nil || !strings.Contains(err.Error(), InfoFile) {
				t.Errorf("got %v, want an error that names the file", err)
			}
		} else if dir, err := d.ExperimentDir(); err == nil && !filepath.IsAbs(dir) {
			t.Errorf("got the folder %q, want an absolute one", dir)
		}
	})
}
