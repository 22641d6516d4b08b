package text

import "github.com/lingo/lingo/registry"

const numBytes = 256

// ByteTokenizer makes a token of each byte.
type ByteTokenizer struct {
	tokenizer `doc:"Makes a token of each byte of the text in UTF-8. It has 256 ids, and learns nothing."`
}

func init() { registry.Register(ByteTokenizer{}) }

// Size implements [Tokenizer].
func (*ByteTokenizer) Size() int { return numBytes }

func (*ByteTokenizer) kind() string { return kindByte }

//nolint:unparam // the interface has the error
func (*ByteTokenizer) learn(Corpus) (*Vocabulary, error) { return byteVocabulary(), nil }

func byteVocabulary() *Vocabulary {
	tokens := make([]string, numBytes)
	for id := range tokens {
		tokens[id] = string([]byte{byte(id)})
	}
	return &Vocabulary{Encoder: byteEncoder{}, kind: kindByte, tokens: tokens}
}

type byteEncoder struct{}

func (byteEncoder) EndOfLine() int32 { return '\n' }

func (byteEncoder) Append(ids []int32, line []byte) ([]int32, error) {
	return appendBytes(ids, line), nil
}

func appendBytes(ids []int32, text []byte) []int32 {
	for _, b := range text {
		ids = append(ids, int32(b))
	}
	return ids
}
