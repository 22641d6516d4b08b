package text

import "slices"

// Equal reports whether each id stands for the same text in v and in other.
func (v *Vocabulary) Equal(other *Vocabulary) bool { return slices.Equal(v.tokens, other.tokens) }
