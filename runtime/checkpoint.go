package runtime

import (
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
)

// findCheckpoint returns e with the vocabularies of its run, that run, and its
// newest or best checkpoint. The verb says what e is refused if it does not fit.
func (e *Experiment) findCheckpoint(opts RunOptions, best bool, verb string) (*Experiment, rundir.Dir, *checkpoint.Checkpoint, error) {
	dir, err := e.findRun(opts.Logdir)
	if err != nil {
		return nil, "", nil, err
	}
	c, err := requireCheckpoint(dir, best, opts.Log)
	if err != nil {
		return nil, "", nil, err
	}
	if _, err := e.trainedAlike(dir, verb); err != nil {
		return nil, "", nil, err
	}
	e, err = e.withVocabularyOf(dir)
	return e, dir, c, err
}

// loadCheckpoint gives m the model of e, without data, and the weights of c.
func (m *model) loadCheckpoint(e *Experiment, opts RunOptions, dir rundir.Dir, c *checkpoint.Checkpoint, doing string) error {
	if err := m.load(e, opts, nil, false); err != nil {
		return err
	}
	m.announce(doing, opts)
	return m.restore(dir, c)
}
