package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/lingo/lingo/internal/runs"
	"github.com/lingo/lingo/runtime"
)

// Options describes a sweep.
type Options struct {
	Space
	Experiment string // a .star file or a run folder
	Variant    string // unless empty, the one that every trial starts from
	Root       string // the folder that holds the trials' folders; "" is the usual one
	Split      string // whose result counts; "" picks one
	Metric     string
	Goal       string // one of the Goal constants
	Halving    Halving
	Log        io.Writer // gets notes and warnings
}

// Which way a metric gets better. GoalAuto asks eval.metrics, and then goes by the name, as early stopping does.
const (
	GoalAuto = "auto"
	GoalMin  = "min"
	GoalMax  = "max"
)

// A Sweep is a list of trials that have passed their checks.
type Sweep struct {
	opts   Options
	trials []*trial
	pin    *runtime.Pin
}

type status string

const (
	pending  status = "pending"
	paused   status = "paused"  // at a rung
	dropped  status = "dropped" // for losing at one
	stopped  status = "stopped"
	failed   status = "failed"
	finished status = "finished"
)

// A trial is one run of a sweep.
type trial struct {
	point   point
	varying point // the settings in which the trials differ
	dir     string
	group   string // the same for trials that differ only in their seeds

	status status
	result runtime.Record // once it has finished, or was dropped
	score  float64        // that result's metric
	fault  string         // why it failed
}

// Plan resolves and checks every trial, and writes nothing. Any error is the user's to mend.
func Plan(opts Options) (*Sweep, error) {
	pin := runtime.NewPin()
	points, err := pointsOf(opts, pin)
	if err != nil {
		return nil, err
	}
	if len(points) < opts.Trials {
		fmt.Fprintf(opts.Log, "--trials is %d, but the values have only %d combinations\n", opts.Trials, len(points))
	}
	p := planner{Sweep: Sweep{opts: opts, pin: pin}, byDir: map[string]point{}, warned: map[string]bool{}}
	for _, at := range points {
		if err := p.add(at); err != nil {
			fmt.Fprintf(opts.Log, "no trial was started, because of the one with %s:\n", at)
			return nil, err
		}
	}
	if opts.Halving.After > 0 && len(p.trials) > 1 && len(bySeeds(p.trials)) == 1 {
		return nil, errors.New("--halve-after has no effect, since the trials differ only in their seeds, which go on or stop together")
	}
	for i, first := range p.trials[0].point {
		if first.flag != flagVariant && slices.ContainsFunc(p.trials, func(t *trial) bool { return t.point[i] != first }) {
			for _, t := range p.trials {
				t.varying = append(t.varying, t.point[i])
			}
		}
	}
	return &p.Sweep, nil
}

// A planner remembers what its trials have in common, so as to do and say it once.
type planner struct {
	Sweep
	byDir  map[string]point
	warned map[string]bool
}

func (p *planner) add(at point) error {
	e, err := runtime.Open(p.opts.Experiment, runtime.Options{Args: at.of(flagArg), Sets: at.of(flagSet), Variant: at.variant(), Pinned: p.pin.Sources})
	if err != nil {
		return err
	}
	dir := e.TrialLogdirIn(p.opts.Root)
	if twin, ok := p.byDir[dir]; ok {
		fmt.Fprintf(p.opts.Log, "warning: %s gives the same config as %s, and is left out\n", at, twin)
		return nil
	}
	if err := p.check(e); err != nil {
		return err
	}
	p.byDir[dir], p.trials = at, append(p.trials, &trial{point: at, dir: dir, group: runs.GroupKey(e), status: pending})
	if err := p.chooseSplit(e); err != nil {
		return err
	}
	if err := p.opts.Halving.check(e, p.opts.Split); err != nil {
		return err
	}
	more, err := e.MoreIsBetter(p.opts.Split, p.opts.Metric)
	if more && p.opts.Goal == GoalAuto {
		p.opts.Goal = GoalMax
	}
	return err
}

func (p *planner) check(e *runtime.Experiment) error {
	warnings, err := e.Lint()
	if err == nil {
		var isNew bool
		if isNew, err = e.PinData(p.pin); isNew {
			more, errLint := e.LintData()
			warnings, err = append(warnings, more...), cmp.Or(errLint, err) // the former covers all splits
		}
	}
	for _, warning := range warnings {
		if headline := warning.Headline(); !p.warned[headline] {
			p.warned[headline] = true
			fmt.Fprintln(p.opts.Log, warning)
		}
	}
	return err
}

// chooseSplit settles on a split, and makes sure that a trial with these ends with a result for it.
func (p *planner) chooseSplit(e *runtime.Experiment) error {
	splits := e.PeriodicSplits()
	if split := p.opts.Split; slices.Contains(e.Splits(), split) && !slices.Contains(splits, split) && !isTrain(split) {
		return fmt.Errorf("--split: %s is one of eval.final_splits, which must not choose among trials; rank by another", split)
	}
	if len(splits) == 0 {
		splits = slices.DeleteFunc(e.Splits(), func(split string) bool { return !isTrain(split) })
	}
	if p.opts.Split == "" && len(splits) > 0 {
		p.opts.Split = splits[max(0, slices.IndexFunc(splits, runs.IsValidation))]
	}
	if !slices.Contains(splits, p.opts.Split) {
		return fmt.Errorf("--split: got %q, want one that the trial has a result for: %s", p.opts.Split, strings.Join(splits, ", "))
	}
	return nil
}

func isTrain(split string) bool { return path.Base(split) == "train" }

// Len returns the number of trials.
func (s *Sweep) Len() int { return len(s.trials) }
