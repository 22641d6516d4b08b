package text

// A Vocabulary is what a [Tokenizer] has learned. It never changes, and is an [Encoder].
type Vocabulary struct {
	Encoder
	kind   string
	tokens []string // the text of each id
	merges []pair   // of byte pairs: what the ids from 256 on are made of
}

// The kinds of vocabulary.
const (
	kindWord = "word"
	kindChar = "char"
	kindByte = "byte"
)

// Len returns the number of ids in use, which the model's may exceed.
func (v *Vocabulary) Len() int { return len(v.tokens) }

type pair [2]int32
