package outline

import (
	"encoding/json"

	"github.com/lingo/lingo/runtime"
)

// JSON gives the totals, the layers and the variables as one object.
func JSON(d *runtime.Description) string {
	type layer struct {
		Name       string `json:"name"`
		Class      string `json:"cls"`
		Path       string `json:"path,omitempty"`
		Parent     string `json:"parent,omitempty"`
		Shape      []int  `json:"output_shape"`
		Parameters int64  `json:"parameters"`
		FLOPs      int64  `json:"flops"`
	}
	type variable struct {
		Name  string `json:"name"`
		Shape []int  `json:"shape"`
	}
	out := struct {
		Parameters int64      `json:"parameters"`
		FLOPs      int64      `json:"flops_per_step"`
		PeakBytes  int64      `json:"peak_bytes"`
		Layers     []layer    `json:"layers"`
		Variables  []variable `json:"variables"`
	}{Parameters: d.Parameters, FLOPs: d.FLOPsPerStep, PeakBytes: d.PeakBytes}
	for _, l := range d.Layers {
		out.Layers = append(out.Layers, layer{l.Name, l.Class, l.Path, l.Parent, l.Shape, l.Parameters, l.FLOPs})
	}
	for _, v := range d.Variables {
		out.Variables = append(out.Variables, variable(v))
	}
	text, _ := json.MarshalIndent(out, "", "  ") // strings and integers cannot fail
	return string(text) + "\n"
}
