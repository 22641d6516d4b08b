package sweep

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime"
)

// exitInterrupted is the status of a train command that has saved and stopped.
const exitInterrupted = 130

// Run trains the trials, jobs at a time, each in a process that the train command
// of this program starts. When ctx ends, those that are running save and stop.
func (s *Sweep) Run(ctx context.Context, train []string, jobs int) error {
	pinFile, err := s.writePin()
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(pinFile) }() // one that stays does no harm
	r := runner{s, train, jobs, pinFile}
	r.trainAll(ctx, r.halve(ctx), 0)
	if err := ctx.Err(); err != nil {
		return err
	}
	if unfinished := slices.DeleteFunc(slices.Clone(s.trials), func(t *trial) bool { return t.status == finished || t.status == dropped }); len(unfinished) > 0 {
		return fmt.Errorf("%d of %d trials gave no result; the same command tries those again", len(unfinished), len(s.trials))
	}
	return nil
}

// A runner is a sweep under way.
type runner struct {
	*Sweep
	command []string
	jobs    int
	pinFile string
}

// trainAll takes trials to their first evaluation from the step pause on, or with 0 to their end.
func (r *runner) trainAll(ctx context.Context, trials []*trial, pause int) {
	trials = slices.DeleteFunc(slices.Clone(trials), func(t *trial) bool { return t.status == finished })
	queue := make(chan *trial, len(trials))
	for _, t := range trials {
		queue <- t
	}
	close(queue)
	var (
		workers sync.WaitGroup
		logging sync.Mutex
		ended   int
	)
	for range r.jobs {
		workers.Go(func() {
			for t := range queue {
				if ctx.Err() != nil {
					return
				}
				said := r.train(ctx, t, pause)
				logging.Lock()
				ended++
				r.announce(ended, len(trials), t, said)
				logging.Unlock()
			}
		})
	}
	workers.Wait()
}

// train runs t and notes how it ended. It returns the process's standard error.
func (r *runner) train(ctx context.Context, t *trial, pause int) (said string) {
	args := slices.Concat(r.command[1:], []string{"--format=json", "--logdir=" + t.dir}, t.point.flags())
	if pause > 0 {
		args = append(args, fmt.Sprint("--pause-from=", pause))
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, r.command[0], append(args, "--", r.opts.Experiment)...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &stdout, &stderr, endWithParent()
	cmd.Path, cmd.Env = sameBuild(cmd.Path), append(os.Environ(), pinVariable+"="+r.pinFile)
	// Windows cannot send this, but there the console's Ctrl-C reaches every process.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	err := cmd.Run()
	switch code := cmd.ProcessState.ExitCode(); {
	case code == 0:
		t.status = finished
		if err := r.readResult(t, stdout.Bytes()); err != nil {
			t.status, t.fault = failed, err.Error()
		}
	case code == exitInterrupted && ctx.Err() == nil && strings.Contains(stderr.String(), runtime.ErrPaused.Error()):
		t.status = paused
	case code == exitInterrupted, code < 0 && ctx.Err() != nil:
		t.status = stopped
	case code < 0: // it never started, or was killed
		t.status, t.fault = failed, err.Error()
	default:
		t.status, t.fault = failed, lastWords(stderr.String())
	}
	return stderr.String()
}

// readResult finds t's score among the records that its process printed.
func (s *Sweep) readResult(t *trial, records []byte) error {
	for line := range bytes.Lines(records) {
		var r runtime.Record
		if json.Unmarshal(line, &r) == nil && r.Source() == s.opts.Split {
			return s.score(t, r)
		}
	}
	return fmt.Errorf("it has no result for %s", s.opts.Split)
}

// score makes r the result of t.
func (s *Sweep) score(t *trial, r runtime.Record) error {
	scores, names := map[string]float64{"loss": r.Loss}, []string{"loss"}
	for _, m := range r.Metrics {
		scores[m.Name], names = m.Value, append(names, m.Name)
	}
	score, ok := scores[s.opts.Metric]
	switch {
	case !ok:
		return fmt.Errorf("--metric: %s has no %q%s", s.opts.Split, s.opts.Metric, params.Hint(s.opts.Metric, names))
	case math.IsNaN(score):
		return fmt.Errorf("its %s is not finite", s.opts.Metric)
	}
	t.result, t.score = r, score
	return nil
}

// lastWords returns the error in what a failed process said, or failing that, its last lines.
func lastWords(said string) string {
	const prefix, most = "\nlingo: ", 5
	said = "\n" + strings.TrimSpace(said)
	if i := strings.LastIndex(said, prefix); i >= 0 {
		// The advice that may follow is about the flags of train.
		cause, _, _ := strings.Cut(said[i+len(prefix):], "\n")
		return cause
	}
	lines := strings.Split(said[1:], "\n")
	return strings.Join(lines[max(0, len(lines)-most):], "\n")
}

// announce logs the nth trial to end, with the warnings that only running it could show.
func (s *Sweep) announce(n, of int, t *trial, said string) {
	outcome := string(t.status)
	switch t.status {
	case finished:
		outcome = fmt.Sprintf("%s %s %s", s.opts.Split, s.opts.Metric, spellScore(t.score))
	case failed:
		outcome += ": " + t.fault
	}
	fmt.Fprintf(s.opts.Log, "%s: %s\n", strings.TrimSpace(fmt.Sprintf("[%d/%d] %s", n, of, t.varying)), outcome)
	for line := range strings.Lines(said) {
		if strings.HasPrefix(line, "warning: ") {
			fmt.Fprint(s.opts.Log, "  ", line)
		}
	}
}
