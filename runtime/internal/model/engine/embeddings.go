package engine

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/classes/multitask"
	"github.com/lingo/lingo/runtime/internal/cluster"
)

// Embeddings returns, for each variable that has a row for each token, the names
// of the members that read it, in the task set's order.
func Embeddings(tasks *multitask.Set) (map[string][]string, error) {
	steps, _, err := compileAll(tasks, anyVocabulary)
	if err != nil {
		return nil, err
	}
	readers := map[string][]string{}
	for _, s := range steps {
		for _, v := range s.plan.Variables {
			if slices.Contains(v.Dims, cluster.Vocab) && !slices.Contains(readers[v.Path], s.member.Name) {
				readers[v.Path] = append(readers[v.Path], s.member.Name)
			}
		}
	}
	return readers, nil
}
