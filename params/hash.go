package params

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// Hash returns eight hex digits that identify what a tree trains. It covers the
// values that differ from their defaults, apart from operational fields, so
// neither a new param nor a new order of fields changes it. It covers the code
// of declared classes too.
func Hash(root *Params) string {
	sum := sha256.Sum256(essence(func(c *Code) string { return c.Digest }).append(nil, root))
	return hex.EncodeToString(sum[:4])
}

// TrainAlike reports whether two trees agree in all that [Hash] covers, with their
// code compared by meaning.
func TrainAlike(a, b *Params) bool {
	byMeaning := essence((*Code).meaning)
	return bytes.Equal(byMeaning.append(nil, a), byMeaning.append(nil, b))
}

// An essence spells what a tree trains, given how to spell the code of a class.
type essence func(*Code) string

func (e essence) append(out []byte, v Value) []byte {
	b := branchOf(v)
	if b == nil {
		return append(out, Format(v)...)
	}
	opening, closing := brackets(v, nil)
	out = append(out, opening...)
	if p, ok := v.(*Params); ok {
		if code := p.class.Code; code != nil {
			out = append(out, e(code)...)
		}
		out = e.appendFields(out, p)
	} else {
		for i, item := range b.items {
			out = append(e.append(appendLabel(out, v, i), item), ',')
		}
	}
	return append(out, closing...)
}

func (e essence) appendFields(out []byte, p *Params) []byte {
	var shaping []int
	for i, f := range p.class.Fields {
		if !f.Operational && !isDefault(f, p.items[i]) {
			shaping = append(shaping, i)
		}
	}
	slices.SortFunc(shaping, func(i, j int) int { return strings.Compare(p.class.Fields[i].Name, p.class.Fields[j].Name) })
	for _, i := range shaping {
		labelled := appendLabel(out, p, i)
		whole := e.append(labelled, p.items[i])
		// A node may differ from its default in operational fields alone.
		if !bytes.Equal(whole[len(labelled):], e.append(nil, p.class.Fields[i].Default)) {
			out = whole
			out = append(out, ',')
		}
	}
	return out
}
