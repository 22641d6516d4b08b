package rundir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lingo/lingo/runtime/internal/store/summary"
)

// FormatVersion is the version of the folder's layout.
const FormatVersion = 1

// Info is the content of run.json.
type Info struct {
	FormatVersion int `json:"format_version"`
	Launch

	// The folder that the config's file names are relative to, given twice so
	// that it is still found when either it or the run has moved.
	ExperimentDir        string `json:"experiment_dir"`
	ExperimentDirFromRun string `json:"experiment_dir_from_run,omitempty"`
	ExperimentFile       string `json:"experiment_file"` // within that folder

	Fingerprints map[string]string `json:"data_fingerprints,omitempty"` // by split
	Resumes      []Launch          `json:"resumes,omitempty"`

	// Config is what the run was trained with. experiment.star has the same
	// text, but invites editing.
	Config string `json:"config"`
	// Final is there from the end of the run until it is trained further.
	Final *Final `json:"final,omitempty"`
	// Failure is the error that ended the run, until it is trained again.
	Failure string `json:"failure,omitempty"`
	// Dropped is why a sweep left the run unfinished, until it is trained again.
	Dropped string `json:"dropped,omitempty"`
	// Checksum covers Fingerprints, Config and Final. The first release wrote none.
	Checksum string `json:"checksum,omitempty"`
}

// Final has the results that a run ended with.
type Final struct {
	Step    int              `json:"step"`
	Results []summary.Record `json:"results"`
	// Tested has those of eval.final_splits, whose step may be an earlier, better one.
	Tested []summary.Record `json:"tested,omitempty"`
}

// checksumOf returns that of the text of a run.json. It leaves out the layout, and the
// fields that a user may have reason to edit, such as the experiment's folder.
func checksumOf(text []byte) string {
	var covered struct {
		Fingerprints map[string]string `json:"data_fingerprints"`
		Config       string            `json:"config"`
		Final        json.RawMessage   `json:"final"`
	}
	_ = json.Unmarshal(text, &covered) // the caller has an Info of this text
	compact, _ := json.Marshal(covered)
	return digest(compact)
}

// A Launch describes one command that trained the run.
type Launch struct {
	LingoVersion string   `json:"lingo_version"`
	CommandLine  []string `json:"command_line"`
	GitCommit    string   `json:"git_commit"`
	Device       string   `json:"device"`
	FromStep     int      `json:"from_step,omitempty"`
}

// Info reads run.json.
func (d Dir) Info() (*Info, error) {
	data, err := os.ReadFile(d.Join(InfoFile))
	if err != nil {
		return nil, err
	}
	// A later format may change the other fields, so the version is judged
	// before the error is: Unmarshal fills in what it can.
	var info Info
	err = json.Unmarshal(data, &info)
	if info.FormatVersion > FormatVersion {
		return nil, fmt.Errorf("%s: format version %d is newer than this lingo reads (%d); upgrade lingo",
			d.Join(InfoFile), info.FormatVersion, FormatVersion)
	}
	if err != nil || info.FormatVersion < 1 || info.LingoVersion == "" {
		return nil, fmt.Errorf("%s is %w: its %s is damaged or is not lingo's; restore that file, or give one of the checkpoints to a warm start", d, ErrForeign, InfoFile)
	}
	if info.Checksum != "" && info.Checksum != checksumOf(data) {
		return nil, fmt.Errorf("%s is damaged: it does not match its checksum; restore it or, if you edited it, delete its field \"checksum\"", d.Join(InfoFile))
	}
	return &info, nil
}

// ExperimentDir returns the folder that the file names in d's config are relative to.
func (d Dir) ExperimentDir() (string, error) {
	info, err := d.Info()
	if err != nil {
		return "", err
	}
	// The experiment's file tells a copy of the whole project from one of the run alone.
	near := d.Join(filepath.FromSlash(info.ExperimentDirFromRun))
	together := info.ExperimentDirFromRun != "" && exists(filepath.Join(near, info.ExperimentFile))
	if !together && filepath.IsAbs(info.ExperimentDir) && exists(info.ExperimentDir) {
		return info.ExperimentDir, nil
	}
	return filepath.Abs(near)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// locate notes where the experiment's file is, for a run in d.
func (info *Info) locate(d Dir, experiment string) (err error) {
	info.ExperimentFile = filepath.Base(experiment)
	if info.ExperimentDir, err = filepath.Abs(filepath.Dir(experiment)); err != nil {
		return err
	}
	run, err := filepath.Abs(string(d))
	if err != nil {
		return err
	}
	rel, _ := filepath.Rel(run, info.ExperimentDir) // there is none across Windows drives
	info.ExperimentDirFromRun = filepath.ToSlash(rel)
	return nil
}

// RecordLaunch writes run.json, or adds a resume to it. experiment is the path of the
// .star file, config is its resolved text, and fingerprints are those of its splits.
func (w *Writer) RecordLaunch(launch Launch, experiment, config string, fingerprints map[string]string) error {
	info, err := w.Info()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		info = &Info{FormatVersion: FormatVersion, Launch: launch}
	case err != nil:
		return err
	default:
		info.Resumes = append(info.Resumes, launch)
	}
	if err := info.locate(w.Dir, experiment); err != nil {
		return err
	}
	info.Config, info.Fingerprints, info.Final, info.Failure, info.Dropped = config, fingerprints, nil, "", ""
	return w.writeInfo(info)
}

// WriteConfig stores the resolved config in its two forms. It follows RecordLaunch.
func (w *Writer) WriteConfig(star, text string) error {
	info, err := w.Info()
	if err == nil && info.Config != star {
		info.Config = star
		err = w.writeInfo(info)
	}
	if err != nil {
		return err
	}
	if err := w.update(ExperimentFile, []byte(star)); err != nil {
		return err
	}
	return w.update(paramsFile, []byte(text))
}

// Edited reports whether d has an experiment.star that is not as lingo wrote it.
func (d Dir) Edited() bool {
	info, errInfo := d.Info()
	star, err := os.ReadFile(d.Join(ExperimentFile))
	return errInfo == nil && err == nil && string(star) != info.Config
}

// RecordEnd stores a run's last results. A run that only the first release has written to stays as it is.
func (w *Writer) RecordEnd(final Final) error {
	if err := w.closeMetrics(); err != nil {
		return err
	}
	info, err := w.Info()
	if err != nil || info.Checksum == "" {
		return err
	}
	info.Final, info.Failure = &final, ""
	return w.writeInfo(info)
}

// RecordFailure stores why a run could not go on. One that has ended, or that only the
// first release has written to, stays as it is.
func (w *Writer) RecordFailure(cause string) error {
	return w.noteUnfinished(func(info *Info) { info.Failure = cause })
}

// RecordDrop stores why a sweep trains the run no further. It spares the same runs as [Writer.RecordFailure].
func (d Dir) RecordDrop(reason string) error {
	w, err := d.Acquire()
	if err != nil {
		return err
	}
	return errors.Join(w.noteUnfinished(func(info *Info) { info.Dropped = reason }), w.Close())
}

func (w *Writer) noteUnfinished(note func(*Info)) error {
	info, err := w.Info()
	if err != nil || info.Checksum == "" || info.Final != nil {
		return err
	}
	note(info)
	return w.writeInfo(info)
}

func (w *Writer) writeInfo(info *Info) error {
	text, err := json.Marshal(info)
	if err != nil {
		return err
	}
	info.Checksum = checksumOf(text)
	if text, err = json.MarshalIndent(info, "", "  "); err != nil {
		return err
	}
	return w.update(InfoFile, append(text, '\n'))
}
