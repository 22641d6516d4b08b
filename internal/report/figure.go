package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"github.com/lingo/lingo/params"
)

// A Figure says which chart to draw, and how.
type Figure struct {
	Chart  string `json:"-"`             // "split/metric", or a metric's name; "" for the page's first chart
	Log    *bool  `json:"log,omitempty"` // nil leaves the scale to the values
	Smooth int    `json:"smooth"`        // over how many steps
}

// A figureRequest is the argument of requestedFigure in figure.js.
type figureRequest struct {
	Chart    chart  `json:"chart"`
	Rows     []row  `json:"rows"`
	Settings Figure `json:"settings"`
}

// SVG draws a chart for print, with the seeds of each group joined into a mean and a band.
func (r *Reading) SVG(f Figure) ([]byte, error) {
	groups, err := r.Table(nil)
	if err != nil {
		return nil, err
	}
	v := r.view(groups)
	c, err := findChart(v.Charts, f.Chart)
	if err != nil {
		if _, final := r.judging(groups, f.Chart); final {
			return nil, fmt.Errorf("%q has no curve, since a final split is evaluated only once; it is in the table of --latex", f.Chart)
		}
		return nil, err
	}
	arguments, err := json.Marshal(figureRequest{c, v.Rows, f})
	if err != nil {
		return nil, err
	}
	js := goja.New()
	if err := js.Set("request", string(arguments)); err != nil {
		return nil, err
	}
	svg, err := js.RunString(script(figureScripts) + "requestedFigure(JSON.parse(request))")
	if err != nil {
		return nil, fmt.Errorf("drawing %s: %w", c.Name, err)
	}
	if goja.IsNull(svg) {
		return nil, fmt.Errorf("%q has no point to draw", c.Name)
	}
	return []byte(svg.String()), nil
}

// findChart returns the one of that name, or else the first whose name ends so.
func findChart(charts []chart, name string) (chart, error) {
	if len(charts) == 0 {
		return chart{}, errors.New("the runs have logged nothing yet, so there is no chart")
	}
	var names []string
	for _, c := range charts {
		names = append(names, c.Name)
	}
	i := slices.Index(names, name)
	if i < 0 {
		i = slices.IndexFunc(names, func(own string) bool { return name == "" || strings.HasSuffix(own, "/"+name) })
	}
	if i < 0 {
		return chart{}, fmt.Errorf("no run has a curve %q%s", name, params.Hint(name, names))
	}
	return charts[i], nil
}
