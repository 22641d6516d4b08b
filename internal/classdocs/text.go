package classdocs

import (
	"fmt"
	"strings"

	"github.com/lingo/lingo/library"
	"github.com/lingo/lingo/params"
)

// Index lists the classes by family, one a line.
func Index(classes []*params.Class) string {
	width := 0
	for _, c := range classes {
		width = max(width, len(c.Name))
	}
	var b strings.Builder
	for _, f := range byFamily(classes) {
		fmt.Fprintln(&b, f.title())
		for _, c := range f.classes {
			fmt.Fprintf(&b, "  %-*s  %s\n", width, c.Name, c.Doc)
		}
		fmt.Fprintln(&b)
	}
	if len(classes) > 0 && classes[0].Code != nil {
		return b.String() + "For a class's params, add its name to this command.\n"
	}
	fmt.Fprintln(&b, "The library")
	for _, name := range library.Names() {
		fmt.Fprintf(&b, "  %s\n      %s\n", name, library.Summary(name))
	}
	return b.String() + "\nFor a class's params, run: lingo docs CLASS\nFor the source of a file of the library, give its name instead.\n"
}

// Text documents one of the classes, with its own params before those of every layer.
func Text(c *params.Class, classes []*params.Class) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s: %s\n", c.Name, c.Doc)
	if c.Code != nil && library.Holds(c.Code.Origin.Pos.File) {
		fmt.Fprintf(&b, "\nload(%q, %q)\n", c.Code.Origin.Pos.File, c.Name)
	}
	shared := sharedByLayers(classes)
	own := ownFields(c, shared)
	writeFields(&b, own)
	if len(own) < len(c.Fields) {
		fmt.Fprint(&b, "\nThe params of every layer:\n")
		writeFields(&b, shared)
	}
	return b.String()
}

func writeFields(b *strings.Builder, fields []*params.Field) {
	for _, f := range fields {
		if f.Required {
			fmt.Fprintf(b, "\n  %s (required)\n", f.Name)
		} else {
			fmt.Fprintf(b, "\n  %s = %s\n", f.Name, defaultText(f))
		}
		fmt.Fprintf(b, "      %s\n      Takes %s.\n", f.Doc, typeText(f.Type))
	}
}
