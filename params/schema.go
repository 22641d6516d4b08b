package params

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Class is the schema of a node. It must not change once a node has it.
type Class struct {
	Name     string
	Doc      string
	Families []string // the nouns that it answers to, such as "layer"
	Fields   []*Field
	// Waived is the path, if any, of a descendant that the class has no use for,
	// and whose required params may therefore be left out.
	Waived string
	// Builtin marks one of lingo's own classes, as opposed to a program's or a config's.
	Builtin bool
	// Code is nil unless a config declared the class.
	Code *Code
}

// A Field is one param of a class.
type Field struct {
	Name    string
	Doc     string
	Type    *Type
	Default Value // a result of Type.Convert, or None if the field is required

	Required    bool // must not be None in a finished tree
	Inherit     bool // None means "as the parent"; see [Inherit]
	Operational bool // does not shape training, so [Hash] leaves it out
	Alias       bool // the fields of this child can be read and set on its parent
	// Apart keeps an inherited field from its namesakes: it inherits only among
	// fields that are Apart too. So a new built-in param leaves a user's alone.
	Apart bool

	Affects Effect // what a change does to a run, if not the same as for the field's node
	Switch  bool   // 0 or None turns something off, so a change from or to it affects the model
}

// Field returns the class's own field of that name, or nil.
func (c *Class) Field(name string) *Field {
	if i := c.index(name); i >= 0 {
		return c.Fields[i]
	}
	return nil
}

func (c *Class) index(name string) int {
	return slices.IndexFunc(c.Fields, func(f *Field) bool { return f.Name == name })
}

// AliasOwner returns the field whose child has the param for which name is an
// alias, or nil if name is no alias.
func (c *Class) AliasOwner(name string) *Field {
	for _, f := range c.Fields {
		if child := f.aliased(); child != nil && child.Field(name) != nil && c.Field(name) == nil {
			return f
		}
	}
	return nil
}

func (f *Field) aliased() *Class {
	switch {
	case !f.Alias:
		return nil
	case f.Type.OneOrList:
		return f.Type.Elem.Class
	}
	return f.Type.Class
}

// ParamNames returns the names of the class's fields, then its aliases.
func (c *Class) ParamNames() []string {
	var names, aliases []string
	for _, f := range c.Fields {
		names = append(names, f.Name)
		if child := f.aliased(); child != nil {
			for _, g := range child.Fields {
				if c.Field(g.Name) == nil {
					aliases = append(aliases, g.Name)
				}
			}
		}
	}
	return append(names, aliases...)
}

// hint is the end of a message about an unknown param.
func (c *Class) hint(name string) string {
	if slices.Contains(inferredSizes, name) {
		return "; layers infer the size of their input, so leave it out"
	}
	if name == "ignore_index" {
		return "; it is a param of Classifier, and holds for the loss and the metrics"
	}
	// The param may be one level down: max_steps for train.max_steps.
	for _, f := range c.Fields {
		if child := f.Type.Class; child != nil && slices.Contains(child.ParamNames(), name) {
			return fmt.Sprintf("; did you mean %q?", f.Name+"."+name)
		}
	}
	return Hint(name, c.ParamNames())
}

// A Kind is the shape of a [Type].
type Kind int

// The kinds, one for each sort of [Value] but None.
const (
	KindBool Kind = iota + 1
	KindInt
	KindFloat
	KindString
	KindFile
	KindList
	KindMap
	KindParams
)

// A Type is a set of values.
type Type struct {
	Kind     Kind
	Optional bool // None is allowed

	Min, Max     *float64 // inclusive bounds of a number
	Above, Below *float64 // exclusive bounds
	Choices      []string // of a string; empty allows any
	OrInt        *Type    // the ints that a string with Choices also takes, or nil
	OrString     bool     // an int may also be any string
	Hint         string   // ends the message that refuses a value

	Elem           *Type // of a list or map
	MinLen, MaxLen int   // a MaxLen of 0 sets no limit
	OneOrList      bool  // a lone item stands for a list of one, and is stored so
	OneOrMap       bool  // a lone file name stands for a map with the one key "", and is stored so

	Class  *Class // of a node, or else
	Family string // a noun among its class's Families
}

// Accepts reports whether a node of class c is a value of the type.
func (t *Type) Accepts(c *Class) bool {
	if t.OneOrList {
		return t.Elem.Accepts(c)
	}
	return t.Kind == KindParams && (t.Class == c || slices.Contains(c.Families, t.Family))
}

// TakesFileName reports whether a lone string, stored as the type, names a file.
func (t *Type) TakesFileName() bool {
	return t.Kind == KindFile || (t.OneOrList || t.OneOrMap) && t.Elem.Kind == KindFile
}

// String describes the type in words: "an int of at least 1, or None".
func (t *Type) String() string {
	if t.Optional {
		return t.describe() + ", or None"
	}
	return t.describe()
}

func (t *Type) describe() string {
	switch {
	case t.OrInt != nil:
		return alternatives(t.Choices) + ", or " + t.OrInt.describe()
	case len(t.Choices) > 0:
		return alternatives(t.Choices)
	case t.Kind == KindBool:
		return "True or False"
	case t.OneOrList:
		return t.Elem.describe() + " or a list of them"
	case t.OrString:
		return withArticle(t.noun("")) + " or a string"
	case t.OneOrMap:
		return t.Elem.describe() + " or a dict of them by name"
	}
	return withArticle(t.noun(""))
}

// noun names the type, with plural appended to the head of the phrase.
func (t *Type) noun(plural string) string {
	switch t.Kind {
	case KindBool:
		return "bool" + plural
	case KindInt:
		return "int" + plural + t.bounds()
	case KindFloat:
		return "number" + plural + t.bounds()
	case KindString:
		return "string" + plural
	case KindFile:
		return "file name" + plural
	case KindList:
		return "list" + plural + " of " + t.Elem.noun("s")
	case KindMap:
		return "dict" + plural + " of " + t.Elem.noun("s") + " by name"
	}
	if t.Class != nil {
		return t.Class.Name + plural
	}
	return t.Family + plural
}

func (t *Type) bounds() string {
	var parts []string
	add := func(words string, bound *float64) {
		if bound != nil {
			parts = append(parts, words+strconv.FormatFloat(*bound, 'f', -1, 64))
		}
	}
	add("at least ", t.Min)
	add("above ", t.Above)
	add("at most ", t.Max)
	add("below ", t.Below)
	switch text := strings.Join(parts, " and "); {
	case text == "":
		return ""
	case strings.HasPrefix(text, "at "):
		return " of " + text
	default:
		return " " + text
	}
}

func withArticle(noun string) string {
	if strings.IndexAny(noun, "aeiouAEIO") == 0 {
		return "an " + noun
	}
	return "a " + noun
}

func items(n int) string {
	if n == 1 {
		return "1 item"
	}
	return strconv.Itoa(n) + " items"
}
