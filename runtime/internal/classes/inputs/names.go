package inputs

import "github.com/lingo/lingo/runtime/input"

// Names say what the ids of a feature stand for, or the places on its last axis.
type Names struct {
	Kind NameKind
	List []string
}

// A NameKind says what is named, in the plural.
type NameKind string

// The kinds of [Names].
const (
	Classes NameKind = "classes"
	Tokens  NameKind = "tokens"
	Columns NameKind = "columns"
)

// A Namer is an input that names more than its classes and the tokens of its inputs.
type Namer interface {
	// FeatureNames returns them by feature. The input must have its assets.
	FeatureNames() map[string]Names
}

// FeatureNames implements [Namer].
func (t *Table) FeatureNames() map[string]Names {
	return map[string]Names{input.Inputs: {Columns, t.facts.InputNames()}}
}

// FeatureNames implements [Namer].
func (r *Records) FeatureNames() map[string]Names {
	all := map[string]Names{}
	for _, f := range r.texts() {
		all[f.name] = Names{Tokens, f.Tokenizer.Vocabulary().Tokens()}
	}
	for _, f := range featuresOf[*ClassFeature](r) {
		all[f.name] = Names{Classes, f.names()}
	}
	return all
}

// namedClasses is the param of an input whose data has classes by number.
type namedClasses struct {
	Classes []string `param:"classes" minlen:"1" doc:"Names of the classes, in the order of their numbers."`
}

// ClassNames implements [input.ClassNamer].
func (n *namedClasses) ClassNames() []string { return n.Classes }
