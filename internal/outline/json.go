package outline

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/lingo/lingo/runtime"
)

// JSON gives the totals, any cluster, the layers and the variables as one object.
func JSON(d *runtime.Description) string {
	type layer struct {
		Name       string `json:"name"`
		Class      string `json:"cls"`
		Path       string `json:"path,omitempty"`
		Parent     string `json:"parent,omitempty"`
		Shared     bool   `json:"shared,omitempty"`
		Shape      []size `json:"output_shape"`
		Parameters size   `json:"parameters"`
		FLOPs      size   `json:"flops"`
	}
	type group struct {
		Learner    string  `json:"learner"`
		Name       string  `json:"name,omitempty"`
		RateFactor float64 `json:"lr_factor"`
		Exempt     bool    `json:"no_decay,omitempty"`
	}
	type variable struct {
		Name     string   `json:"name"`
		Shape    []size   `json:"shape"`
		Learners []string `json:"learners,omitempty"`
		Frozen   bool     `json:"frozen,omitempty"`
		Averaged bool     `json:"averaged,omitempty"`
		Noisy    bool     `json:"noisy,omitempty"`
		Groups   []group  `json:"groups,omitempty"`
	}
	out := struct {
		Parameters    size         `json:"parameters"`
		FLOPs         size         `json:"flops_per_step"`
		PeakBytes     size         `json:"peak_bytes"`
		VariableBytes size         `json:"variable_bytes"`
		Recomputed    []string     `json:"recomputed,omitempty"`
		LogitChunks   int          `json:"logit_chunks,omitempty"`
		Launches      *size        `json:"launches,omitempty"`
		TrafficBytes  *size        `json:"traffic_bytes,omitempty"`
		Cluster       *clusterJSON `json:"cluster,omitempty"`
		Layers        []layer      `json:"layers"`
		Variables     []variable   `json:"variables"`
	}{
		Parameters: size(d.Parameters), FLOPs: size(d.FLOPsPerStep), PeakBytes: size(d.PeakBytes),
		VariableBytes: size(d.VariableBytes), Cluster: newClusterJSON(d.Cluster),
	}
	if out.Recomputed = d.Recomputed; d.LogitChunks > 1 {
		out.LogitChunks = d.LogitChunks
	}
	if d.GPU != nil {
		out.Launches, out.TrafficBytes = new(size(d.GPU.Launches)), new(size(d.GPU.TrafficBytes))
	}
	out.Layers, out.Variables = slices.Grow(out.Layers, len(d.Layers)), slices.Grow(out.Variables, len(d.Variables))
	for _, l := range d.Layers {
		out.Layers = append(out.Layers, layer{l.Name, l.Class, l.Path, l.Parent, l.Shared, sizes(l.Shape), size(l.Parameters), size(l.FLOPs)})
	}
	for _, v := range d.Variables {
		var groups []group
		for _, g := range v.Groups {
			groups = append(groups, group(g))
		}
		out.Variables = append(out.Variables, variable{v.Name, sizes(v.Shape), v.Learners, v.Frozen, v.Averaged, v.Noisy, groups})
	}
	text, _ := json.MarshalIndent(out, "", "  ") // strings and finite numbers cannot fail
	return string(text) + "\n"
}

// A size is null where only the data can give it.
type size int64

func (n size) MarshalJSON() ([]byte, error) {
	if n < 0 {
		return []byte("null"), nil
	}
	return strconv.AppendInt(nil, int64(n), 10), nil
}

func sizes(shape []int) []size {
	out := make([]size, len(shape))
	for i, n := range shape {
		out[i] = size(n)
	}
	return out
}
