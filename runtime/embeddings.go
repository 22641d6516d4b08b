package runtime

import (
	"maps"
	"slices"

	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/model/engine"
)

// checkSharedEmbeddings refuses an embedding that tasks share although their
// vocabularies, which e must have, give its rows other meanings.
func (e *Experiment) checkSharedEmbeddings() error {
	if len(e.vocabularies) < 2 {
		return nil
	}
	t, err := e.task()
	if err != nil {
		return err
	}
	tasks := multitask.Of(t)
	embeddings, err := engine.Embeddings(tasks)
	if err != nil {
		return err
	}
	for _, variable := range slices.Sorted(maps.Keys(embeddings)) {
		first := embeddings[variable][0]
		for _, other := range embeddings[variable][1:] {
			if a, b := e.vocabularies[first], e.vocabularies[other]; a != nil && b != nil && !a.Equal(b) {
				return tasks.SharingErrorf(variable, "the tasks %q and %q share %s, but their vocabularies differ; "+
					"give their tokenizers the same vocab_from, so that an id means the same in each, or do not share it", first, other, variable)
			}
		}
	}
	return nil
}
