package classdocs

import (
	"fmt"
	"strings"

	"github.com/lingo/lingo/params"
)

// Reference documents all the classes, as a Markdown page.
func Reference(classes []*params.Class) string {
	var b strings.Builder
	b.WriteString("<!-- Generated from the registry by `go generate ./...`. Do not edit. -->\n\n# Classes\n\n" +
		"Each class is a predeclared function that returns its Params. `lingo docs CLASS` prints one of them.\n\n" +
		"| Family | Classes |\n|---|---|\n")
	families, shared := byFamily(classes), sharedByLayers(classes)
	for _, f := range families {
		var links []string
		for _, c := range f.classes {
			links = append(links, fmt.Sprintf("[%s](#%s)", c.Name, strings.ToLower(c.Name)))
		}
		fmt.Fprintf(&b, "| %s | %s |\n", f.title(), strings.Join(links, ", "))
	}
	for _, f := range families {
		fmt.Fprintf(&b, "\n## %s\n", f.title())
		if f.noun == layerFamily && len(shared) > 0 {
			b.WriteString("\n### Params of every layer\n")
			writeTable(&b, shared)
		}
		for _, c := range f.classes {
			own := ownFields(c, shared)
			b.WriteString("\n")
			writeClass(&b, c, own)
			if len(own) < len(c.Fields) {
				b.WriteString("\nIt takes the [params of every layer](#params-of-every-layer) too.\n")
			}
		}
	}
	return b.String()
}

// Markdown documents one class, with all its params.
func Markdown(c *params.Class) string {
	var b strings.Builder
	writeClass(&b, c, c.Fields)
	return b.String()
}

func writeClass(b *strings.Builder, c *params.Class, fields []*params.Field) {
	fmt.Fprintf(b, "### %s\n\n%s\n", c.Name, escape(c.Doc))
	if len(fields) > 0 {
		writeTable(b, fields)
	}
}

func writeTable(b *strings.Builder, fields []*params.Field) {
	b.WriteString("\n| Param | Type | Default | Meaning |\n|---|---|---|---|\n")
	for _, f := range fields {
		value := defaultText(f)
		if !f.Required {
			value = "`" + strings.ReplaceAll(value, "|", `\|`) + "`"
		}
		fmt.Fprintf(b, "| `%s` | %s | %s | %s |\n", f.Name, escape(typeText(f.Type)), value, escape(f.Doc))
	}
}

func escape(text string) string {
	return strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`, "\n", " ").Replace(text)
}
