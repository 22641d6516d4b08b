package model

import (
	"errors"
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/classes/inputs"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/learner/history"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/task"
)

// TextsOf returns the input by which a translator reads new sources. That is an evaluated
// one if there is any, since the transforms of training may add and drop rows.
func TextsOf(t task.Task) *inputs.Records {
	all := InputsOf[*inputs.Records](t.TaskBase().Input)
	return all[min(1, len(all)-1)]
}

// LearnsAnswers reports whether a language model is trained on prompts and their answers, and not on lines.
func LearnsAnswers(t task.Task) bool {
	return slices.ContainsFunc(InputsOf[*inputs.Records](t.TaskBase().Input), (*inputs.Records).HasAnswers)
}

// textsToDecode returns the rows of a split that are decoded, or nil. derived has the settings of its evaluation.
func (m *Model) textsToDecode(derived *params.Params, split Split) ([]inputs.Text, error) {
	t := m.Tasks.Member(split.Task)
	d := t.TaskBase().Eval.Decoding()
	records, ok := t.TaskBase().Input[split.Name].(*inputs.Records)
	if !d.Decodes(split.Name) || !ok || !records.HasReferences() {
		return nil, nil
	}
	limit := SamplesPerSummary
	if d.SamplesPerSummary != nil {
		limit = decodedSamples
	}
	texts, err := records.Texts(t.InputLimits(), intAt(derived, split.TaskPath(limit)))
	if len(texts) == 0 || err != nil || !task.Translates(t.Task) {
		return texts, err
	}
	// The first decoding may come only when training ends.
	longest := slices.MaxFunc(texts, func(a, b inputs.Text) int { return len(a.IDs) - len(b.IDs) })
	return texts, engine.CheckSource(m.Tasks, t.Name, len(longest.IDs), longest.Place)
}

// checkDecoding refuses a task that is to write text, but cannot do so as its config says.
func (m *Model) checkDecoding(t multitask.Member) error {
	eval := &t.TaskBase().Eval
	d := eval.Decoding()
	if d == nil && !task.Translates(t.Task) {
		return nil
	}
	asked := "decoder"
	if eval.Decoder == nil {
		asked = "metrics"
	}
	if !task.Translates(t.Task) && !task.Generates(t.Task) {
		return eval.Errorf(asked, "needs a task that writes text, a Seq2Seq or a LanguageModel, but this is a %s", t.TaskBase().ClassName())
	}
	if d != nil {
		if err := m.checkDecodedSplits(t, d, asked); err != nil {
			return err
		}
	}
	if d != nil && d.IntervalSteps != nil && *d.IntervalSteps == 0 && m.Watch().EarlyStop != nil && m.Tasks.Root.Cluster.HasEvaler() {
		return d.Errorf("interval_steps", "got 0, but an evaler does not know when a run stops early, so it would never decode; set it to more than 0, or to None")
	}
	traits, err := engine.TraitsOf(m.Tasks, t.Name)
	if _, placed := errors.AsType[*params.Error](err); err != nil && !placed {
		return t.TaskBase().Errorf("", "cannot be decoded: %v", err)
	} else if err == nil && d != nil && d.Beams > 1 && traits.Single != nil {
		return d.Errorf("beams", "got %d, but the model can decode only one row at a time: %v", d.Beams, traits.Single)
	}
	return err
}

func (m *Model) checkDecodedSplits(t multitask.Member, d *task.Decoder, asked string) error {
	evaluated := m.evaluatedIn(t.Name)
	for _, name := range d.Splits {
		if !slices.Contains(evaluated, name) {
			return d.Errorf("splits", "no split %q is evaluated%s", name, params.Hint(name, evaluated))
		}
	}
	for _, name := range evaluated {
		if records, ok := t.TaskBase().Input[name].(*inputs.Records); d.Decodes(name) && (!ok || !records.HasReferences()) {
			return t.TaskBase().Eval.Errorf(asked, "cannot decode the split %q, which has no right text for each sample; "+
				"that takes Records with a text as labels, or whose text has a prompt or is a chat", name)
		}
	}
	return nil
}

// decoderOf returns the decoder that measures what a history follows, or nil if that is no metric of text.
func (m *Model) decoderOf(h *history.MetricHistory) *task.Decoder {
	for _, t := range m.Tasks.Members {
		if eval := &t.TaskBase().Eval; t.Name == h.Task && slices.Contains(eval.DecodedNames(), h.Metric) {
			return eval.Decoding()
		}
	}
	return nil
}

// checkDecodedHistory refuses a history of a metric of text that would never get a result to go by.
func (m *Model) checkDecodedHistory(h *history.MetricHistory, d *task.Decoder) error {
	switch {
	case !d.Decodes(h.Split):
		return h.Errorf("split", "%s is not decoded, so it has no %s; add it to eval.decoder.splits", h.Source(), h.Metric)
	case d.IntervalSteps != nil && *d.IntervalSteps == 0:
		return h.Errorf("metric", "%s is measured only when training ends; set eval.decoder.interval_steps to more than 0, or to None", h.Metric)
	}
	return nil
}
