package text

import "slices"

// Frame makes one sequence of the ids of a text, or of a pair, and gives the type of each token.
// A published tokenizer adds its special tokens. Any other ends the first of a pair with a line end.
func (v *Vocabulary) Frame(texts ...[]int32) (ids, types []int32) {
	switch {
	case v.pretrained != nil:
		return v.pretrained.Frame(texts...)
	case len(texts) > 1:
		return Join(append(slices.Clip(texts[0]), v.EndOfLine()), texts[1])
	}
	return Join(texts...)
}

// EncodeFramed is [Vocabulary.Encode] and then [Vocabulary.Frame].
func (v *Vocabulary) EncodeFramed(text string) ([]int32, error) {
	ids, err := v.Encode(text)
	if err != nil {
		return nil, err
	}
	ids, _ = v.Frame(ids)
	return ids, nil
}

// Join is [Vocabulary.Frame] with no tokens added.
func Join(texts ...[]int32) (ids, types []int32) {
	for i, text := range texts {
		types = append(types, slices.Repeat([]int32{int32(i)}, len(text))...)
	}
	return slices.Concat(texts...), types
}

// Margins returns how many tokens [Vocabulary.Frame] puts before the first of so many texts, and how many in all.
func (v *Vocabulary) Margins(texts int) (before, all int) {
	if v.pretrained != nil {
		return v.pretrained.Margins(texts)
	}
	return 0, texts - 1
}

// Truncate cuts the ends of a text or a pair to a number of tokens in all, and reports whether it had to.
// The longer of a pair is cut first, as in the tokenizers library.
func Truncate(texts [][]int32, most int) bool {
	short, long := new([]int32), &texts[len(texts)-1]
	if len(texts) > 1 {
		short = &texts[0]
	}
	if len(*short)+len(*long) <= most {
		return false
	}
	if len(*short) > len(*long) {
		short, long = long, short
	}
	*short = (*short)[:min(len(*short), most/2)]
	*long = (*long)[:most-len(*short)]
	return true
}
