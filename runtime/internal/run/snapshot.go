package run

import (
	"cmp"

	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/store/summary"
	"github.com/lingo/lingo/runtime/internal/usage"
)

// A Snapshot is what a run folder holds at one moment.
type Snapshot struct {
	Config      model.Config // with its assets, if they can be read
	Records     []summary.Record
	LogDamage   string // as in [rundir.LogCache.Read]
	Checkpoints []int
}

// ReadSnapshot reads a run, which may be training. It reads no data and no weights.
func ReadSnapshot(dir rundir.Dir, logs rundir.LogCache) (*Snapshot, error) {
	c, err := savedConfig(dir)
	if err != nil {
		return nil, err
	}
	// Without its assets only some sizes are unknown, and Confusions says what is amiss.
	if m, err := c.Build(); err == nil {
		if m, err = m.WithAssetsOf(dir); err == nil {
			c = m.Config
		}
	}
	records, damage, errRecords := logs.Read(dir)
	if info, err := dir.Info(); err == nil && info.Final != nil {
		records = append(records, info.Final.Tested...)
	}
	steps, errSteps := dir.Steps()
	return &Snapshot{c, records, damage, steps}, cmp.Or(errRecords, errSteps)
}

func savedConfig(dir rundir.Dir) (model.Config, error) {
	if started, err := model.HasRun(dir); err != nil {
		return model.Config{}, err
	} else if !started {
		return model.Config{}, usage.Errorf("there is no run in %s; give a folder that lingo train made", dir)
	}
	return model.Saved(dir)
}
