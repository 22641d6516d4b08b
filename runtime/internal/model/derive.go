package model

import (
	"cmp"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

// EvalRule is the [params.Origin.Rule] of the values that evaluation derives.
const EvalRule = "eval"

// SamplesPerSummary is the path, within a task, of the limit on evaluated samples.
const SamplesPerSummary = "eval.samples_per_summary"

// decodedSamples is that of the limit on decoded ones.
const decodedSamples = "eval.decoder.samples_per_summary"

// ForEval returns the experiment as it is for evaluating a split: in a MultiTask,
// that of one task or, given only its name, that of each. It reads no data, so it
// also returns the paths of the values that await a count of it, unless c is that of a run which has one.
func (c Config) ForEval(split string) (derived Config, uncounted []string, err error) {
	splits, err := c.splitsNamed(split)
	if err != nil {
		return Config{}, nil, err
	}
	p := c.Params
	for _, s := range splits {
		p, err = deriveEval(p, s, func() (int, error) {
			if n := c.countedByRun(s); n > 0 {
				return n, nil
			}
			uncounted = append(append(uncounted, wholeSetPaths(c.Params, s)...), s.InputPath("num_samples"))
			if own, _ := c.Params.Get(s.TaskPath(decodedSamples)); own == params.Int(0) {
				uncounted = append(uncounted, s.TaskPath(decodedSamples))
			}
			return notCounted, nil
		})
		if err != nil {
			return Config{}, nil, err
		}
	}
	return c.With(p), uncounted, nil
}

// countedByRun returns how many samples c's run found in a split that c evaluates whole, or 0 if that is not known.
func (c Config) countedByRun(split Split) int {
	if c.Run == "" {
		return 0
	}
	info, errInfo := c.Run.Info()
	records, errRecords := c.Run.Records()
	saved, errSaved := Saved(c.Run)
	if cmp.Or(errInfo, errRecords, errSaved) != nil || c.ChangesSince(saved).Remeasure(split) {
		return 0
	}
	if n := len(info.Resumes); n > 0 { // earlier records may be of other data or settings
		records = slices.DeleteFunc(records, func(r summary.Record) bool { return r.Step < info.Resumes[n-1].FromStep })
	}
	if info.Final != nil {
		records = slices.Concat(records, info.Final.Results, info.Final.Tested)
	}
	for _, r := range slices.Backward(records) {
		if r.Mode == summary.Eval && r.Source() == split.String() {
			samples, _ := r.Metric(summary.NumSamples)
			skipped, _ := r.Metric(summary.NumSkipped)
			return int(samples + skipped)
		}
	}
	return 0
}

// What a count can be besides a number of samples.
const (
	endless    = 0
	notCounted = -1
)

// deriveEval is the rule that gives a split its evaluation settings, from its
// num_samples, N, and from eval.samples_per_summary, S:
//
//	N    S          derived
//	0    0          N is counted, and the rows below apply
//	0    > 0        nothing: S samples are evaluated
//	> 0  0 or ≥ N   S = N, and flush_every_n = N if the input has that param
//	> 0  < N        nothing: S of N are evaluated
//
// The decoder's own limit, if it has one, becomes N as S does. Without one, it follows S.
// The rule also turns variational noise off. It leaves p as it is, and calls count only in the first row.
func deriveEval(p *params.Params, split Split, count func() (int, error)) (*params.Params, error) {
	numSamples, limit := split.InputPath("num_samples"), split.TaskPath(SamplesPerSummary)
	n, s := intAt(p, numSamples), intAt(p, limit)
	var becomeN []string
	if n == 0 && s == 0 {
		var err error
		if n, err = count(); err != nil {
			return nil, err
		}
		if n == endless {
			return nil, p.Errorf(numSamples, "is 0, as is %s, but the input is endless and cannot be counted; set either", limit)
		}
		if n != notCounted {
			becomeN = append(becomeN, numSamples)
		}
	}
	if n > 0 && (s == 0 || s >= n) {
		becomeN = append(becomeN, wholeSetPaths(p, split)...)
	}
	if own, _ := p.Get(split.TaskPath(decodedSamples)); n > 0 {
		if own, ok := own.(params.Int); ok && (own == 0 || int(own) >= n) {
			becomeN = append(becomeN, split.TaskPath(decodedSamples))
		}
	}
	derived := p.Copy()
	for _, path := range becomeN {
		if err := derived.Set(path, params.Int(n), params.RuleOrigin(EvalRule)); err != nil {
			return nil, err
		}
	}
	return derived, silence(derived)
}

// wholeSetPaths returns the params that become N when all of a split is evaluated.
func wholeSetPaths(p *params.Params, split Split) []string {
	limit, flush := split.TaskPath(SamplesPerSummary), split.InputPath("flush_every_n")
	if _, err := p.Get(flush); err != nil { // the input is not file-based
		return []string{limit}
	}
	return []string{limit, flush}
}

// silence is the rule that turns variational noise off for evaluation. It changes p.
func silence(p *params.Params) error {
	train, _ := registry.Lookup("Train")
	for _, node := range slices.Collect(p.Nodes()) {
		var err error
		if std, _ := node.Get("vn_std"); node.Class() == train && std != params.Float(0) {
			err = node.Set("vn_std", params.Float(0), params.RuleOrigin(EvalRule))
		} else if HasSettings(node) && Sets(node, "vn") {
			err = node.Set("vn", params.None{}, params.RuleOrigin(EvalRule))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// InFloat32 returns c without bfloat16, whose rounding would drown a derivative that is measured.
func (c Config) InFloat32() Config {
	p := c.Params.Copy()
	for node := range p.Nodes() {
		if f := node.Class().Field("storage_dtype"); f != nil && f.Apart && Sets(node, f.Name) {
			_ = node.Set(f.Name, params.None{}, params.RuleOrigin("differentiation"))
			_ = node.Set("residual_dtype", params.None{}, params.RuleOrigin("differentiation"))
		}
		if HasSettings(node) {
			_ = node.Set("fprop_dtype", params.String("float32"), params.RuleOrigin("differentiation")) // it is one of the choices
		}
		if node == p && Sets(node, "frozen_dtype") {
			_ = node.Set("frozen_dtype", params.None{}, params.RuleOrigin("differentiation")) // it is the default
		}
	}
	return c.With(p)
}
