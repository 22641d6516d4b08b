package params

import (
	"cmp"
	"fmt"
)

// Code is what a class has if a config declared it.
type Code struct {
	Kind           string // "layer", say
	Origin         Origin // of the declaration
	FunctionOrigin Origin // of the function's definition
	// Digest identifies the fields and the function, with all that they use. Comments,
	// layout and documentation do not count.
	Digest string
	// Meaning is like Digest, but neither the names of local variables nor the spelling
	// of constants count. Classes are compared by it, and Digest only names runs.
	Meaning string
	// Listing declares the class again. The classes of an experiment share one.
	Listing *Listing
	// Function belongs to the evaluator, which alone can call it.
	Function fmt.Stringer
}

func (c *Code) meaning() string { return cmp.Or(c.Meaning, c.Digest) }

// A Listing is self-contained source that declares some classes.
type Listing struct {
	Text string
	// Aliases are the names that Text gives to the built-in classes that it shadows,
	// and to declared ones that share a name.
	Aliases map[*Class]string
}

// Is reports whether c and d are one class, perhaps from two evaluations.
func (c *Class) Is(d *Class) bool {
	return c == d || c.isVersionOf(d) && c.Code.meaning() == d.Code.meaning()
}

func (c *Class) isVersionOf(d *Class) bool {
	return c == d || c != nil && d != nil && c.Code != nil && d.Code != nil && c.Name == d.Name
}

// version names a declared class and its code: SwiGLU@1a2b3c4d.
func (c *Class) version() string {
	return fmt.Sprintf("%s@%.8s", c.Name, c.Code.meaning())
}

// sameFields compares nodes of one class, whose versions may order the fields differently.
func sameFields(a, b *Params) bool {
	for i, f := range a.class.Fields {
		j := i
		if a.class != b.class {
			j = b.class.index(f.Name)
		}
		if !Equal(a.items[i], b.items[j]) {
			return false
		}
	}
	return true
}

// listingOf returns the listing of the declared classes in a tree, which may be empty.
func listingOf(root *Params) Listing {
	for p := range root.Nodes() {
		if code := p.class.Code; code != nil && code.Listing != nil {
			return *code.Listing
		}
	}
	return Listing{}
}
