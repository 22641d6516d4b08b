package input

import "github.com/lingo/lingo/registry"

// SourceSelected is the feature [batch, sources] that says which source of a
// [Masker] a batch came from. Every row is the same one-hot vector.
const SourceSelected = "source_selected"

// A Masker is an input whose batches each come from one of several sources, and
// train only the variables that this source's filter matches.
type Masker interface {
	// VariableFilters returns a filter for each source. If it returns none,
	// nothing is masked, and batches have no [SourceSelected].
	VariableFilters() []VariableFilter
}

// A VariableFilter picks the variables that a source's batches train.
type VariableFilter struct {
	// Pattern is a valid regular expression. The empty one matches every name.
	Pattern string
	// Node has Pattern as its bprop_variable_filter.
	Node *registry.Node
}
