package runtime

import "github.com/lingo/lingo/params"

// EvalRule is the [params.Origin.Rule] of the values that evaluation derives.
const EvalRule = "eval"

const samplesPerSummary = "eval.samples_per_summary"

// ForEval returns the experiment as it is for evaluating a split: in a MultiTask,
// that of one task or, given only its name, that of each. It reads no data, so it
// also returns the paths of the values that await a count of it.
func (e *Experiment) ForEval(split string) (derived *Experiment, uncounted []string, err error) {
	splits, err := e.findSplits(split)
	if err != nil {
		return nil, nil, err
	}
	p := e.Params
	for _, s := range splits {
		p, err = deriveEval(p, s, func() (int, error) {
			uncounted = append(append(uncounted, wholeSetPaths(e.Params, s)...), s.inputPath("num_samples"))
			return notCounted, nil
		})
		if err != nil {
			return nil, nil, err
		}
	}
	return e.with(p), uncounted, nil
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
// It also turns variational noise off. It leaves p as it is, and calls count only in the first row.
func deriveEval(p *params.Params, split splitID, count func() (int, error)) (*params.Params, error) {
	numSamples, limit := split.inputPath("num_samples"), split.taskPath(samplesPerSummary)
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
	derived := p.Copy()
	for _, path := range becomeN {
		if err := derived.Set(path, params.Int(n), params.RuleOrigin(EvalRule)); err != nil {
			return nil, err
		}
	}
	return derived, silence(derived)
}

// wholeSetPaths returns the params that become N when all of a split is evaluated.
func wholeSetPaths(p *params.Params, split splitID) []string {
	limit, flush := split.taskPath(samplesPerSummary), split.inputPath("flush_every_n")
	if _, err := p.Get(flush); err != nil { // the input is not file-based
		return []string{limit}
	}
	return []string{limit, flush}
}

// intAt returns the int at a path, or 0 if there is none.
func intAt(p *params.Params, path string) int {
	value, _ := p.Get(path)
	n, _ := value.(params.Int)
	return int(n)
}
