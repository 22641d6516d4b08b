package runtime

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/data/text"
	"github.com/lingo/lingo/runtime/internal/device/coordinator"
	"github.com/lingo/lingo/runtime/internal/model/engine"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/task"
)

// withTotalBatches returns e, whose task is t, with inputs that give the batches
// of all replicas together.
func (e *Experiment) withTotalBatches(t task.Task, replicas int) (*Experiment, task.Task, error) {
	if replicas == 1 {
		return e, t, nil
	}
	own, scaled := e.Resolved(), e.Params.Copy()
	for _, in := range registry.Find[input.Input](t) {
		for _, name := range batchFields {
			path := params.JoinPath(in.InputBase().Path(), name)
			if value, err := own.Get(path); err == nil {
				if err := scaled.Set(path, times(value, replicas), params.RuleOrigin("replicas")); err != nil {
					return nil, nil, err
				}
			}
		}
	}
	total := e.with(scaled)
	root, err := total.task()
	if err != nil {
		return nil, nil, err
	}
	for _, id := range e.splits() {
		member := multitask.Of(t).Member(id.task)
		one, all := member.TaskBase().Input[id.name], multitask.Of(root).Member(id.task).TaskBase().Input[id.name]
		if !slices.EqualFunc(one.Layouts(member.InputLimits()), all.Layouts(member.InputLimits()), func(one, all []input.Feature) bool {
			return all[0].Shape[0] == replicas*one[0].Shape[0]
		}) {
			return nil, nil, one.InputBase().Errorf("", "cannot feed %d replicas, since no param named batch_size or bucket_batch_limit sets the rows of its batches; "+
				"give its class one, or set cluster.worker.replicas = 1", replicas)
		}
	}
	return total, root, nil
}

// times multiplies an int, or those of a list.
func times(value params.Value, n int) params.Value {
	switch value := value.(type) {
	case params.Int:
		return value * params.Int(n)
	case *params.List:
		items := make([]params.Value, value.Len())
		for i := range items {
			items[i] = times(value.Index(i), n)
		}
		return params.NewList(items...)
	}
	return value
}

// shareVocabularies returns e with the vocabularies and the facts that get finds on rank 0.
func (e *Experiment) shareVocabularies(c coordinator.Coordinator, get func() (*Experiment, error)) (*Experiment, error) {
	if c.Alone() {
		return get()
	}
	type learned struct{ Vocabularies, Facts map[string][]byte }
	contents, err := coordinator.Share(c, func() (learned, error) {
		found, err := get()
		if err != nil {
			return learned{}, err
		}
		contents := learned{map[string][]byte{}, found.facts}
		for name, vocabulary := range found.vocabularies {
			if contents.Vocabularies[name], err = vocabulary.Marshal(); err != nil {
				return learned{}, err
			}
		}
		return contents, nil
	})
	if err != nil {
		return nil, err
	}
	fitted := *e
	fitted.facts = contents.Facts
	shared, err := fitted.withVocabularies(func(member multitask.Member) (*text.Vocabulary, error) {
		return text.ParseVocabulary(contents.Vocabularies[member.Name])
	})
	return shared, c.Agree(err)
}

// passOn gives the other ranks' models the tensors that rank 0 has restored. They
// travel one at a time, so that those ranks need no room for all of them.
func (m *model) passOn(c coordinator.Coordinator, tensors []checkpoint.Tensor) error {
	if c.Alone() {
		return nil
	}
	outline, err := coordinator.Share(c, func() (outline []engine.Tensor, _ error) {
		for _, t := range tensors {
			outline = append(outline, engine.Tensor{Name: t.Name, Shape: t.Shape})
		}
		return outline, nil
	})
	if err != nil {
		return err
	}
	var failed error
	for i, t := range outline {
		if c.Leads() {
			t.Data = tensors[i].Data
		} else {
			t.Data = make([]float32, ir.Shape(t.Shape).Size())
		}
		if err := c.World.Broadcast(t.Data, 0).Wait(); err != nil {
			return err
		}
		if !c.Leads() && failed == nil {
			failed = m.engine.Assign(t)
		}
	}
	return c.Agree(failed)
}

// checkSameConfig refuses ranks that would not build the same run, and names the first difference.
func (s *session) checkSameConfig() error {
	if s.ranks.Alone() {
		return nil
	}
	own := "lingo " + Version() + "\n" + params.Star(s.experiment.Minimal())
	led, err := s.ranks.Broadcast(func() ([]byte, error) { return []byte(own), nil })
	if err != nil {
		return err
	}
	var difference []byte
	if own != string(led) {
		got, want := strings.Split(own+"\n(the end)", "\n"), strings.Split(string(led)+"\n(the end)", "\n")
		i := 0
		for i < min(len(got), len(want))-1 && got[i] == want[i] {
			i++
		}
		difference = fmt.Appendf(nil, "it has `%s` where rank 0 has `%s`", strings.TrimSpace(got[i]), strings.TrimSpace(want[i]))
	}
	all, err := s.ranks.Gather(difference, nil)
	if rank := coordinator.Dissenter(all); rank >= 0 {
		return usagef("the config of rank %d differs: %s; give every rank the same files, flags and lingo", rank, all[rank])
	}
	return err
}

// checkSameData refuses ranks whose copies of a split differ.
func (s *session) checkSameData() error {
	fingerprints := s.model.fingerprints()
	for _, id := range s.experiment.splits() {
		all, err := s.ranks.Gather([]byte(fingerprints[id.String()]), nil)
		if err != nil {
			return err
		}
		if rank := coordinator.Dissenter(all); rank >= 0 {
			return usagef("the content of %s on rank %d (%s) is not that on rank 0 (%s); give every rank the same data",
				id.inputPath(""), rank, all[rank], all[0])
		}
	}
	return nil
}
