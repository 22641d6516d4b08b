package review

import (
	"slices"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime"
	"github.com/lingo/lingo/runtime/task"
)

// A vocabularyChange is what changes do to the ids that text becomes.
type vocabularyChange int

const (
	sameVocabulary  vocabularyChange = iota
	maybeResized                     // its size may differ, which only the data can tell
	otherVocabulary                  // an id means something else
)

// compareVocabularies returns the greatest change to any task's vocabulary.
func compareVocabularies(a, b *runtime.Experiment) (change vocabularyChange) {
	input := params.Path{{Name: "input"}, {Name: task.TrainSplit}}
	if len(b.Tasks()) == 0 {
		return compareTokenizers(a, b, input.String())
	}
	for _, name := range b.Tasks() {
		change = max(change, compareTokenizers(a, b, append(params.Path{{Name: "tasks"}, {Name: name}}, input...).String()))
	}
	return change
}

func compareTokenizers(a, b *runtime.Experiment, input string) vocabularyChange {
	get := func(path string) (before, after params.Value) {
		before, _ = a.Params.Get(input + path) // nil for an input without it
		after, _ = b.Params.Get(input + path)
		return before, after
	}
	differs := func(path string) bool { return !sameValue(get(path)) }

	before, after := get(".tokenizer")
	old, wasText := before.(*params.Params)
	current, isText := after.(*params.Params)
	if !wasText || !isText {
		return maybeResized
	}
	changes := differences(old, current)
	if slices.ContainsFunc(changes, func(c params.Change) bool { return c.Path.String() != "vocab_size" }) {
		return otherVocabulary
	}
	_, source := get(".tokenizer.vocab_from")
	learnsFromInput := source == params.None{}
	if len(changes) > 0 || differs("."+params.ClassKey) || learnsFromInput && differs(".file_pattern") {
		return maybeResized
	}
	return sameVocabulary
}
