// Package classdocs renders the reference of registered classes.
package classdocs

//go:generate go run ./gen ../../docs/classes.md

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/lingo/lingo/params"
)

const (
	layerFamily = "layer"
	// noFamily is for the classes that a param asks for by name, such as Train.
	noFamily = "setting"
)

// leadingFamilies are in the order in which an experiment is written. Others follow.
var leadingFamilies = []string{"task", "input", layerFamily, "loss", noFamily, "optimizer", "schedule", "initializer"}

type family struct {
	noun    string
	classes []*params.Class
}

func (f family) title() string {
	plural := "s"
	if strings.HasSuffix(f.noun, "s") {
		plural = "es"
	}
	return strings.ToUpper(f.noun[:1]) + f.noun[1:] + plural
}

// byFamily lists each class once, under its first family.
func byFamily(classes []*params.Class) (families []family) {
	members := map[string][]*params.Class{}
	for _, c := range classes {
		noun := noFamily
		if len(c.Families) > 0 {
			noun = c.Families[0]
		}
		members[noun] = append(members[noun], c)
	}
	for _, noun := range slices.Concat(leadingFamilies, slices.Sorted(maps.Keys(members))) {
		if len(members[noun]) > 0 {
			families = append(families, family{noun, members[noun]})
			delete(members, noun)
		}
	}
	return families
}

// sharedByLayers returns the fields that every layer has.
func sharedByLayers(classes []*params.Class) []*params.Field {
	layers := slices.DeleteFunc(slices.Clone(classes), func(c *params.Class) bool { return !slices.Contains(c.Families, layerFamily) })
	if len(layers) < 2 {
		return nil
	}
	shared := slices.Clone(layers[0].Fields)
	for _, c := range layers {
		shared = slices.DeleteFunc(shared, func(f *params.Field) bool { return !declares(c, f) })
	}
	return shared
}

// declares reports whether c has a field that is documented just as f is.
func declares(c *params.Class, f *params.Field) bool {
	own := c.Field(f.Name)
	return own != nil && own.Doc == f.Doc && typeText(own.Type) == typeText(f.Type) && defaultText(own) == defaultText(f)
}

// ownFields returns c's fields without the shared ones, if it has them all.
func ownFields(c *params.Class, shared []*params.Field) []*params.Field {
	if slices.ContainsFunc(shared, func(f *params.Field) bool { return !declares(c, f) }) {
		return c.Fields
	}
	return slices.DeleteFunc(slices.Clone(c.Fields), func(f *params.Field) bool {
		return slices.ContainsFunc(shared, func(s *params.Field) bool { return s.Name == f.Name })
	})
}

const required = "required"

func defaultText(f *params.Field) string {
	if f.Required {
		return required
	}
	return params.Format(f.Default)
}

// typeText adds the limits on a length to the type's own words.
func typeText(t *params.Type) string {
	count := func(n int) string { return params.Format(params.Int(n)) }
	var length string
	switch {
	case t.MaxLen > 0 && t.MinLen == t.MaxLen:
		length = count(t.MaxLen)
	case t.MaxLen > 0:
		length = count(t.MinLen) + " to " + count(t.MaxLen)
	case t.MinLen > 0:
		length = count(t.MinLen) + " or more"
	default:
		return t.String()
	}
	return t.String() + " (" + length + " of them)"
}

// scalarOf returns the type of the innermost items, which bounds and choices apply to.
func scalarOf(t *params.Type) *params.Type {
	for t.Elem != nil {
		t = t.Elem
	}
	return t
}

func hasBounds(t *params.Type) bool { return cmp.Or(t.Min, t.Max, t.Above, t.Below) != nil }
