package runtime

import (
	"context"
	"io"

	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/model/engine/profile"
	"github.com/lingo/lingo/runtime/internal/run"
	"github.com/lingo/lingo/runtime/internal/run/mistakes"
	"github.com/lingo/lingo/runtime/internal/run/trainer"
	"github.com/lingo/lingo/runtime/internal/store/rundir"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

type (
	// RunOptions says where a run is kept (Logdir), where it computes (Device, Threads and
	// World), and where notes go (Log). Every zero value is the default.
	RunOptions = model.RunOptions
	// TrainOptions configures [Experiment.Train].
	TrainOptions = run.TrainOptions
	// EvalOptions configures [Experiment.Evaluate].
	EvalOptions = run.EvalOptions
	// A Profile is where the time of a run's training steps went.
	Profile = profile.Profile
	// A Record is one line of a run's metrics.jsonl, and marshals as one.
	Record = summary.Record
	// A Status is a snapshot of a run, for display.
	Status = trainer.Status
	// A StoppedError reports a run that ended early, with all its updates saved.
	StoppedError = trainer.StoppedError
)

// ErrPaused is the cause of a stop that [TrainOptions.PauseFrom] asked for.
var ErrPaused = trainer.ErrPaused

// The modes of a [Record].
const (
	ModeTrain = summary.Train
	ModeEval  = summary.Eval
)

// ProfileWarmupSteps is how many steps a [Profile] leaves out at its start.
const ProfileWarmupSteps = profile.WarmupSteps

// UnknownVersion is that of a binary that records none, as under go run.
const UnknownVersion = run.UnknownVersion

// Version returns the version of lingo in this binary, or [UnknownVersion].
func Version() string { return run.Version() }

// Train starts or resumes the experiment's run, and takes it to its end. It
// returns the last evaluation of each split or, without any, the last train
// record, and then those of eval.final_splits. If ctx ends first, it saves and returns a *[StoppedError]. Results
// whose loss is not finite come with an error.
func (e *Experiment) Train(ctx context.Context, opts TrainOptions) ([]Record, error) {
	return run.Train(ctx, e.config(), opts)
}

// Evaluate measures the newest checkpoint of the experiment's run, and gives
// emit a record for each split. It neither locks the run folder nor changes it.
// A last loss that is not finite is emitted, and is then an error.
func (e *Experiment) Evaluate(ctx context.Context, opts EvalOptions, emit func(Record) error) error {
	return run.Evaluate(ctx, e.config(), opts, emit)
}

// ServeEvaler is the evaler job of the run in opts.Logdir, for the program that
// [TrainOptions.EvalerCommand] names. It returns when its trainer is gone.
func ServeEvaler(ctx context.Context, opts RunOptions, stdin io.Reader, stdout io.Writer) error {
	return run.ServeEvaler(ctx, opts, stdin, stdout)
}

// TrialLogdir returns a run folder that only the very same config shares. It is
// the default one with a suffix, which covers what that name leaves out, such as max_steps.
func (e *Experiment) TrialLogdir() string { return e.TrialLogdirIn("") }

// TrialLogdirIn is [Experiment.TrialLogdir], within root in place of the usual folder.
func (e *Experiment) TrialLogdirIn(root string) string { return e.config().TrialDir(root) }

// A Pin holds the trials of a sweep to the .star files (Sources, for [Options]) and
// the data that were checked. It marshals as JSON.
type Pin = run.Pin

// NewPin returns an empty [Pin].
func NewPin() *Pin { return run.NewPin() }

// PinData notes the content of what the experiment reads, and reports whether p did not have that yet.
func (e *Experiment) PinData(p *Pin) (isNew bool, err error) {
	return withModel(e, func(m *model.Model) (bool, error) { return run.PinData(p, m) })
}

// A Prospect says whether train, eval and sweep find an earlier experiment's runs by
// themselves (TrainFinds, EvalFinds, SweepFinds), and whether train then Resumes them.
type Prospect = model.Prospect

// ProspectOf returns what becomes of the runs of old once e takes its place. It reads no data.
func (e *Experiment) ProspectOf(old *Experiment) Prospect { return e.config().ProspectOf(old.config()) }

// A Snapshot is what a run folder holds at one moment.
type Snapshot struct {
	// Experiment is what the run was trained with.
	Experiment *Experiment
	// Records are those of metrics.jsonl, and then those of eval.final_splits.
	Records []Record
	// Checkpoints are the steps that have one, in ascending order.
	Checkpoints []int
	// LogDamage, unless it is "", says what shows that some records are lost.
	LogDamage string
}

// ReadSnapshot reads a run, which may be training. It reads no data and no weights.
func ReadSnapshot(folder string) (*Snapshot, error) { return RunReader{}.Snapshot(folder) }

// A RunReader reads runs, which may be training. It reads no data and no weights. The zero value keeps nothing of them.
type RunReader struct{ logs rundir.LogCache }

// NewCachingRunReader returns one that keeps each log, and the next time parses only the
// lines that were added. It is not safe for concurrent use, and its records' Metrics must not be changed.
func NewCachingRunReader() RunReader { return RunReader{rundir.LogCache{}} }

// Snapshot is as [ReadSnapshot].
func (r RunReader) Snapshot(folder string) (*Snapshot, error) {
	s, err := run.ReadSnapshot(rundir.Dir(folder), r.logs)
	if s == nil {
		return nil, err
	}
	e, _ := experimentOf(s.Config, nil)
	return &Snapshot{e, s.Records, s.Checkpoints, s.LogDamage}, err
}

type (
	// A RunState says whether a run is under way, or else how it ended.
	RunState = run.State
	// An Overview has a run's State, any Failure, and its Results at one Step.
	Overview = run.Overview
)

// The kinds of [RunState].
const (
	RunRunning  = run.Running
	RunFinished = run.Finished
	RunStopped  = run.Stopped
	RunFailed   = run.Failed
)

// Overview returns what a run was trained with, and its state and results: with
// best, those of the checkpoint that train.keep_best chose.
func (r RunReader) Overview(folder string, best bool) (*Experiment, Overview, error) {
	c, overview, err := run.ReadOverview(rundir.Dir(folder), best, r.logs)
	e, err := experimentOf(c, err)
	return e, overview, err
}

// RecordDrop notes in the folder of a stopped run why a sweep trains it no further.
// Its [Overview] says so until it is trained again.
func RecordDrop(folder, reason string) error { return rundir.Dir(folder).RecordDrop(reason) }

type (
	// An Outcome has the Label of a sample, and the class that was Predicted for it.
	Outcome = mistakes.Outcome
	// A Confusion is how a classifier's checkpoint sorts the samples of one split.
	Confusion = run.Confusion
	// ConfusionOptions configures [Snapshot.Confusions].
	ConfusionOptions = run.ConfusionOptions
	// A Review has the samples of one split that a checkpoint predicts Worst, and a classifier's Confusion.
	Review = run.Review
	// ReviewOptions configures [Snapshot.Reviews].
	ReviewOptions = run.ReviewOptions
	// A WorstSample has the Image or the Text of a sample, its Label, what was Predicted, and the Error of that.
	WorstSample = mistakes.Sample
)

// Confusions classifies each evaluated split of each task that is a classifier,
// on the CPU. It returns none if there is no such split.
func (s *Snapshot) Confusions(ctx context.Context, opts ConfusionOptions) ([]Confusion, error) {
	return run.Confusions(ctx, s.Experiment.config(), opts)
}

// Reviews predicts each evaluated split of each classifier, regressor and task that writes text, on the CPU.
func (s *Snapshot) Reviews(ctx context.Context, opts ReviewOptions) ([]Review, error) {
	return run.Reviews(ctx, s.Experiment.config(), opts)
}
