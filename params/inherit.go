package params

import "maps"

// InheritRule is the [Origin.Rule] of the values that [Inherit] fills in.
const InheritRule = "inherit"

// A bequest is a value on offer to the nodes below, with its history.
type bequest struct {
	value   Value
	history *record
}

// A lineage is the fields that inherit from one another.
type lineage struct {
	name  string
	apart bool
}

func (f *Field) lineage() lineage { return lineage{f.Name, f.Apart} }

// lineages returns those of the inherited fields in a tree, and the values that
// fallback offers to them. Where a name has two, its value is the Apart one's.
func lineages(root *Params, fallback map[string]Value) (inherited map[lineage]bool, offers map[lineage]Value) {
	inherited, offers = map[lineage]bool{}, map[lineage]Value{}
	for p := range root.Nodes() {
		for _, f := range p.class.Fields {
			if f.Inherit {
				inherited[f.lineage()] = true
			}
		}
	}
	for name, v := range fallback {
		offers[lineage{name, inherited[lineage{name, true}]}] = v
	}
	return inherited, offers
}

// Inherit returns a copy of root in which each inherited field that is None
// has the value of the nearest ancestor with a field of that name, or else the
// one in fallback. Its history continues that of the value that it took.
func Inherit(root *Params, fallback map[string]Value) *Params {
	root = root.Copy()
	inherited, values := lineages(root, fallback)
	offers := map[lineage]bequest{}
	for l, v := range values {
		offers[l] = bequest{value: v}
	}
	handDown(root, offers, inherited)
	return root
}

func handDown(v Value, offers map[lineage]bequest, inherited map[lineage]bool) {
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
		if offer, ok := offers[f.lineage()]; ok && f.Inherit && isNone(p.items[i]) {
			p.accept(i, offer)
		} else if inherited[f.lineage()] && !isNone(p.items[i]) {
			below[f.lineage()] = bequest{p.items[i], p.history[i]}
		}
	}
	for i, f := range p.class.Fields {
		// A value is not offered to its own parts, which would never end.
		offer, offered := below[f.lineage()]
		delete(below, f.lineage())
		handDown(p.items[i], below, inherited)
		if offered {
			below[f.lineage()] = offer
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
