package outline

import (
	"fmt"
	"strings"

	"github.com/lingo/lingo/runtime"
)

var escaper = strings.NewReplacer(`"`, "#quot;", "<", "#lt;", ">", "#gt;", "#", "#35;", "`", "#96;", "\n", " ")

// Mermaid draws how tensors flow between the layers. A layer that holds others
// is a box around them, with a node of its own if it does work too.
func Mermaid(d *runtime.Description) string {
	var nodes, edges strings.Builder
	ids := map[string]string{}
	line := func(depth int, format string, args ...any) {
		fmt.Fprintf(&nodes, strings.Repeat("  ", depth+1)+format+"\n", args...)
	}
	// node draws l, and the edges into it.
	node := func(l runtime.Layer, depth int, label string) {
		id := fmt.Sprint("n", len(ids))
		line(depth, `%s["%s<br>%s"]`, id, label, shape(l.Shape))
		for _, from := range l.Inputs {
			for _, f := range d.Features {
				if ids[from] == "" && f.Name == from {
					ids[from] = id + "_in"
					fmt.Fprintf(&edges, "  %s([\"%s<br>%s\"])\n", ids[from], escaper.Replace(from), shape(f.Shape))
				}
			}
			fmt.Fprintf(&edges, "  %s --> %s\n", ids[from], id)
		}
		ids[l.Name] = id
	}

	var open []runtime.Layer
	closeTo := func(depth int) {
		for len(open) > depth {
			l := open[len(open)-1]
			open = open[:len(open)-1]
			if len(l.Inputs) > 0 {
				node(l, l.Depth+1, l.Class)
			}
			line(l.Depth, "end")
		}
	}
	for i, l := range d.Layers {
		closeTo(l.Depth)
		name := escaper.Replace(shortName(l))
		if i+1 < len(d.Layers) && d.Layers[i+1].Depth > l.Depth {
			line(l.Depth, `subgraph g%d["%s"]`, i, name)
			open = append(open, l)
		} else {
			node(l, l.Depth, name+": "+l.Class)
		}
	}
	closeTo(0)
	return "flowchart TD\n" + nodes.String() + edges.String()
}
