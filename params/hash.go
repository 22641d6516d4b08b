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
	sum := sha256.Sum256(appendEssence(nil, root))
	return hex.EncodeToString(sum[:4])
}

func appendEssence(out []byte, v Value) []byte {
	b := branchOf(v)
	if b == nil {
		return append(out, Format(v)...)
	}
	opening, closing := brackets(v, nil)
	out = append(out, opening...)
	if p, ok := v.(*Params); ok {
		if code := p.class.Code; code != nil {
			out = append(out, code.Digest...)
		}
		out = p.appendFields(out)
	} else {
		for i, item := range b.items {
			out = append(appendEssence(appendLabel(out, v, i), item), ',')
		}
	}
	return append(out, closing...)
}

func (p *Params) appendFields(out []byte) []byte {
	var shaping []int
	for i, f := range p.class.Fields {
		if !f.Operational && !isDefault(f, p.items[i]) {
			shaping = append(shaping, i)
		}
	}
	slices.SortFunc(shaping, func(i, j int) int { return strings.Compare(p.class.Fields[i].Name, p.class.Fields[j].Name) })
	for _, i := range shaping {
		labelled := appendLabel(out, p, i)
		whole := appendEssence(labelled, p.items[i])
		// A node may differ from its default in operational fields alone.
		if !bytes.Equal(whole[len(labelled):], appendEssence(nil, p.class.Fields[i].Default)) {
			out = whole
			out = append(out, ',')
		}
	}
	return out
}
