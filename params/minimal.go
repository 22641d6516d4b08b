package params

import "maps"

// Minimal returns a copy of root without what goes without saying: inherited
// fields that hold what they would inherit (see [Inherit]), and names in a list
// that are the default ones. Trees that resolve alike have equal minimal forms,
// which makes those the ones to compare and to hash.
func Minimal(root *Params, fallback map[string]Value) *Params {
	root = root.Copy()
	_, offers := lineages(root, fallback)
	strip(root, offers)
	return root
}

func strip(v Value, offers map[lineage]Value) {
	b := branchOf(v)
	if b == nil {
		return
	}
	switch v := v.(type) {
	case *List:
		for i, name := range v.defaultNames() {
			if p, ok := v.items[i].(*Params); ok && p.explicitName() == name {
				p.reset(p.class.index(nameField))
			}
		}
	case *Params:
		for i, f := range v.class.Fields {
			if !f.Inherit || isNone(v.items[i]) {
				continue
			}
			if offer, ok := offers[f.lineage()]; ok && Equal(offer, v.items[i]) {
				v.reset(i)
				continue
			}
			below := map[lineage]Value{}
			maps.Copy(below, offers)
			below[f.lineage()], offers = v.items[i], below
		}
	}
	for _, item := range b.items {
		strip(item, offers)
	}
}

// reset gives field i, whose default is a scalar, that default. Its history stays.
func (p *Params) reset(i int) { splice(p, i, i+1, p.class.Fields[i].Default) }
