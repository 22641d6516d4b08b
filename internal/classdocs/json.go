package classdocs

import "github.com/lingo/lingo/params"

// A Class is a class in the form that is marshalled as JSON.
type Class struct {
	Name     string   `json:"name"`
	Doc      string   `json:"doc"`
	Families []string `json:"families"`
	Fields   []field  `json:"fields"`
}

type field struct {
	Name      string       `json:"name"`
	Type      string       `json:"type"`
	Default   params.Value `json:"default"`
	Doc       string       `json:"doc"`
	Required  bool         `json:"required"`
	Inherited bool         `json:"inherited"`
	Choices   []string     `json:"choices"`
	Range     *bounds      `json:"range"`
}

type bounds struct {
	Min   *float64 `json:"min,omitempty"`
	Max   *float64 `json:"max,omitempty"`
	Above *float64 `json:"above,omitempty"`
	Below *float64 `json:"below,omitempty"`
}

// JSON returns the classes, ready to marshal.
func JSON(classes ...*params.Class) []Class {
	all := make([]Class, len(classes))
	for i, c := range classes {
		all[i] = Class{Name: c.Name, Doc: c.Doc, Families: append([]string{}, c.Families...), Fields: []field{}}
		for _, f := range c.Fields {
			t := scalarOf(f.Type)
			entry := field{
				Name: f.Name, Type: typeText(f.Type), Default: f.Default, Doc: f.Doc,
				Required: f.Required, Inherited: f.Inherit, Choices: t.Choices,
			}
			if hasBounds(t) {
				entry.Range = &bounds{t.Min, t.Max, t.Above, t.Below}
			}
			all[i].Fields = append(all[i].Fields, entry)
		}
	}
	return all
}
