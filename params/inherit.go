package params

import "maps"

// InheritRule is the [Origin.Rule] of the values that [Inherit] fills in.
const InheritRule = "inherit"

// A bequest is a value on offer to the nodes below, with its history.
type bequest struct {
	value   Value
	history *record
}

// Inherit returns a copy of root in which each inherited field that is None
// has the value of the nearest ancestor with a field of that name, or else the
// one in fallback. Its history continues that of the value that it took.
func Inherit(root *Params, fallback map[string]Value) *Params {
	root = root.Copy()
	offers := map[string]bequest{}
	for name, v := range fallback {
		offers[name] = bequest{value: v}
	}
	inherited := map[string]bool{}
	for p := range root.Nodes() {
		for _, f := range p.class.Fields {
			if f.Inherit {
				inherited[f.Name] = true
			}
		}
	}
	handDown(root, offers, inherited)
	return root
}

func handDown(v Value, offers map[string]bequest, inherited map[string]bool) {
	p, ok := v.(*Params)
	if !ok {
		if b := branchOf(v); b != nil {
			for _, item := range b.items {
				handDown(item, offers, inherited)
			}
		}
		return
	}
	below := maps.Clone(offers)
	for i, f := range p.class.Fields {
		if offer, ok := offers[f.Name]; ok && f.Inherit && isNone(p.items[i]) {
			p.accept(i, offer)
		} else if inherited[f.Name] && !isNone(p.items[i]) {
			below[f.Name] = bequest{p.items[i], p.history[i]}
		}
	}
	for i, f := range p.class.Fields {
		// A value is not offered to its own parts, which would never end.
		offer, offered := below[f.Name]
		delete(below, f.Name)
		handDown(p.items[i], below, inherited)
		if offered {
			below[f.Name] = offer
		}
	}
}

// accept fills field i, unless the offer is of a namesake with another type.
func (p *Params) accept(i int, offer bequest) {
	v, err := p.class.Fields[i].Type.convert(offer.value)
	if err != nil {
		return
	}
	var o Origin
	if offer.history != nil {
		o, p.history[i] = offer.history.origin, offer.history
	}
	o.Rule = InheritRule
	splice(p, i, i+1, v)
	Place{holder: p, index: i}.record(o)
}
