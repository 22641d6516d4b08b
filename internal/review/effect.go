package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lingo/lingo/internal/units"
	"github.com/lingo/lingo/runtime"
)

// An Effect is what changes do to a model's costs, its checkpoints and its runs.
type Effect struct {
	Parameters Figure `json:"parameters"`
	FLOPs      Figure `json:"flops_per_step"`
	PeakBytes  Figure `json:"peak_bytes"`
	// TotalBatch and SentBytes are nil unless a side has several ranks. FLOPs are then
	// those of one replica's batch, and bytes those of the rank that has the most.
	TotalBatch *Figure `json:"total_batch,omitempty"`
	SentBytes  *Figure `json:"sent_bytes_per_step,omitempty"`
	// CheckpointsLoad is nil if that depends on the data.
	CheckpointsLoad *bool `json:"checkpoints_load"`
	// Variables lists the variables that keep checkpoints from loading.
	Variables []Mismatch `json:"variables"`
	// TokenizerChanged means that ids stand for other text, which does so too.
	TokenizerChanged bool `json:"tokenizer_changed"`
	// Published is nil unless the model starts from published weights.
	Published *Published `json:"published,omitempty"`

	// Runs is what train does, given the runs of the old side.
	Runs Verdict `json:"runs"`
	// Resumable means that train goes on with such a run if it is given the folder.
	Resumable bool `json:"resumable"`
	// EvalFindsRuns means that eval finds such a run by itself.
	EvalFindsRuns bool `json:"eval_finds_runs"`
	// SweepFindsRuns means that a sweep finds its earlier trials.
	SweepFindsRuns bool `json:"sweep_finds_runs"`

	swept  bool   // the file lists variants, so its runs are likely a sweep's
	misfit string // why the weights no longer fit, or which are new to a warm start
}

// A Verdict says what a change does to existing runs.
type Verdict string

// The verdicts, the gravest first.
const (
	NoFit     Verdict = "weights_do_not_fit" // a new run starts, and cannot take the old weights
	Refused   Verdict = "refused"            // train finds the run, and will not go on with it
	InDoubt   Verdict = "unknown"            // a new run starts; only the data can tell whether the weights fit
	WarmStart Verdict = "warm_start"         // a new run starts, and can take the old weights
	Continue  Verdict = "continue"
)

var verdicts = []Verdict{NoFit, Refused, InDoubt, WarmStart, Continue}

// A Size is what a model costs. A figure that depends on the data is nil.
type Size struct {
	Parameters *int64 `json:"parameters"`
	FLOPs      *int64 `json:"flops_per_step"`
	PeakBytes  *int64 `json:"peak_bytes"`
}

func sizeOf(d *runtime.Description) *Size {
	return &Size{known(d, d.Parameters), known(d, d.FLOPsPerStep), known(d, d.PeakBytes)}
}

func (s *Size) words() string {
	switch {
	case s == nil:
		return ""
	case s.Parameters == nil:
		return "its size depends on the data"
	}
	return fmt.Sprintf("%s parameters, %s per step, %s of memory", units.Count(*s.Parameters), flops(*s.FLOPs), byteSize(*s.PeakBytes))
}

func flops(n int64) string    { return units.Scaled(n, "FLOP") }
func byteSize(n int64) string { return units.Scaled(n, "B") }

// A Figure is a cost before and after. Either is nil if it is not known.
type Figure struct {
	Old *int64 `json:"old"`
	New *int64 `json:"new"`
}

// A Mismatch is a variable's shape before and after, or nil where it is absent.
// A dimension that depends on the data is -1.
type Mismatch struct {
	Name string `json:"name"`
	Old  []int  `json:"old"`
	New  []int  `json:"new"`
}

func effect(before, after *runtime.Description, vocabulary vocabularyChange, runs runtime.Prospect) *Effect {
	e := &Effect{TokenizerChanged: vocabulary == otherVocabulary, Resumable: runs.Resumes, EvalFindsRuns: runs.EvalFinds, SweepFindsRuns: runs.SweepFinds}
	figure := func(old, current int64) Figure { return Figure{known(before, old), known(after, current)} }
	e.Parameters = figure(before.Parameters, after.Parameters)
	e.FLOPs = figure(before.FLOPsPerStep, after.FLOPsPerStep)
	e.PeakBytes = figure(before.PeakBytes, after.PeakBytes)
	if len(before.Cluster.Ranks)+len(after.Cluster.Ranks) > 0 {
		e.TotalBatch = &Figure{new(int64(before.Cluster.TotalBatch)), new(int64(after.Cluster.TotalBatch))}
		e.SentBytes = new(figure(before.SentBytes, after.SentBytes))
	}
	e.Published = publishedEffect(before, after)
	var inDoubt bool
	e.Variables, inDoubt = mismatches(before.Variables, after.Variables, vocabulary)
	if breaks := e.TokenizerChanged || len(e.Variables) > 0; breaks || !inDoubt {
		e.CheckpointsLoad, e.Resumable = new(!breaks), e.Resumable && !breaks
	}
	switch {
	case runs.TrainFinds && runs.Resumes:
		e.Runs = Continue
	case runs.TrainFinds:
		e.Runs = Refused
	default:
		e.Runs, e.misfit = warmStart(weightsOf(before), weightsOf(after), vocabulary)
	}
	return e
}

func weightsOf(d *runtime.Description) []runtime.Variable {
	return slices.DeleteFunc(slices.Clone(d.Variables), func(v runtime.Variable) bool { return v.OfTraining })
}

// warmStart judges as a warm start does: what both sides have must agree, and the rest starts afresh.
func warmStart(before, after []runtime.Variable, vocabulary vocabularyChange) (Verdict, string) {
	all, inDoubt := mismatches(before, after, vocabulary)
	resized := slices.DeleteFunc(slices.Clone(all), func(m Mismatch) bool { return m.Old == nil || m.New == nil })
	fresh := slices.DeleteFunc(all, func(m Mismatch) bool { return m.Old != nil })
	others := func(list []Mismatch) string {
		if len(list) == 1 {
			return ""
		}
		return " and " + plural(len(list)-1, "other variable")
	}
	switch {
	case vocabulary == otherVocabulary:
		return NoFit, "the tokenizer changed, so ids mean something else"
	case len(resized) > 0:
		m := resized[0]
		return NoFit, fmt.Sprintf("%s %s → %s%s", printable(m.Name), shapeText(m.Old), shapeText(m.New), others(resized))
	case len(fresh) > 0 && len(fresh) == len(after):
		return NoFit, "no variable keeps its name"
	case inDoubt:
		return InDoubt, ""
	case len(fresh) > 0:
		return WarmStart, "all but " + printable(fresh[0].Name) + others(fresh)
	}
	return WarmStart, ""
}

func known(d *runtime.Description, cost int64) *int64 {
	if d.Unknown {
		return nil
	}
	return &cost
}

// mismatches merges two lists that are sorted by name. It also reports whether
// the data could give more.
func mismatches(before, after []runtime.Variable, vocabulary vocabularyChange) (all []Mismatch, inDoubt bool) {
	shape := func(v runtime.Variable) []int { return append([]int{}, v.Shape...) } // a scalar's is not nil
	all = []Mismatch{}
	for len(before)+len(after) > 0 {
		switch {
		case len(after) == 0 || len(before) > 0 && before[0].Name < after[0].Name:
			all, before = append(all, Mismatch{Name: before[0].Name, Old: shape(before[0])}), before[1:]
		case len(before) == 0 || after[0].Name < before[0].Name:
			all, after = append(all, Mismatch{Name: after[0].Name, New: shape(after[0])}), after[1:]
		default:
			switch old, current := shape(before[0]), shape(after[0]); {
			case !slices.EqualFunc(old, current, mayMatch):
				all = append(all, Mismatch{before[0].Name, old, current})
			case !slices.Equal(old, current), vocabulary != sameVocabulary && slices.ContainsFunc(old, isUnknown):
				inDoubt = true
			}
			before, after = before[1:], after[1:]
		}
	}
	return all, inDoubt
}

func isUnknown(dim int) bool { return dim < 0 }

func mayMatch(a, b int) bool { return a == b || isUnknown(a) || isUnknown(b) }

// figures are the columns in which effects are shown, before the one for runs.
var figures = [...]struct {
	label string
	of    func(*Effect) *Figure
	spell func(int64) string
}{
	{"parameters", func(e *Effect) *Figure { return &e.Parameters }, units.Count},
	{"FLOPs per step", func(e *Effect) *Figure { return &e.FLOPs }, flops},
	{"memory", func(e *Effect) *Figure { return &e.PeakBytes }, byteSize},
	{"total batch", func(e *Effect) *Figure { return e.TotalBatch }, units.Count},
	{"sent per step", func(e *Effect) *Figure { return e.SentBytes }, byteSize},
}

// words spells the figures. One that did not change is empty.
func (e *Effect) words() (words [len(figures)]string) {
	for i, f := range figures {
		words[i] = f.of(e).words(f.spell)
	}
	return words
}

// verdict spells what becomes of existing runs.
func (e *Effect) verdict() string {
	switch {
	case e.Runs == Continue && e.swept && !e.SweepFindsRuns:
		return "train continues its runs, but a sweep starts its trials anew"
	case e.Runs == Continue:
		return "existing runs continue"
	case e.Runs == Refused:
		return "train refuses to continue existing runs, since their earlier results could not be compared"
	case e.Runs == NoFit:
		return "the weights no longer fit"
	case e.Runs == InDoubt:
		return "a new run starts; only the data can tell whether the weights fit"
	case e.EvalFindsRuns:
		return "a new run starts, and can warm-start; until then, eval uses the old one"
	case e.Resumable:
		return "a new run starts, and can warm-start; --logdir continues an old one"
	}
	return "a new run starts, and can warm-start"
}

func shapeText(shape []int) string {
	return strings.NewReplacer(" ", ", ", "-1", "?").Replace(fmt.Sprint(shape))
}

func (f *Figure) words(spell func(int64) string) string {
	switch {
	case f == nil, f.Old == nil && f.New == nil:
		return ""
	case f.Old == nil:
		return "? → " + spell(*f.New)
	case f.New == nil:
		return spell(*f.Old) + " → ?"
	case *f.Old == *f.New:
		return ""
	case *f.Old == 0:
		return spell(0) + " → " + spell(*f.New)
	}
	return fmt.Sprintf("%s → %s (%s)", spell(*f.Old), spell(*f.New), growth(float64(*f.New)/float64(*f.Old)))
}

// spread spells the least and the greatest growth of a figure.
func spread(all []*Figure) string {
	var ratios []float64
	for _, f := range all {
		if f != nil && f.Old != nil && f.New != nil && *f.Old > 0 {
			ratios = append(ratios, float64(*f.New)/float64(*f.Old))
		}
	}
	if len(ratios) == 0 {
		return "?"
	}
	return strings.Join(slices.Compact([]string{growth(slices.Min(ratios)), growth(slices.Max(ratios))}), " to ")
}

func growth(ratio float64) string {
	switch percent := 100 * (ratio - 1); {
	case ratio == 1:
		return "none"
	case ratio >= 10:
		return fmt.Sprintf("×%.0f", ratio)
	case ratio >= 2:
		return fmt.Sprintf("×%.2f", ratio)
	case percent > -0.05 && percent < 0.05:
		return "under 0.1%"
	default:
		return fmt.Sprintf("%+.1f%%", percent)
	}
}
