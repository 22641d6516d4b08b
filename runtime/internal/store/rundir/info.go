package rundir

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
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
		return nil, fmt.Errorf("%s is %w: its %s is damaged or is not lingo's", d, ErrForeign, InfoFile)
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
