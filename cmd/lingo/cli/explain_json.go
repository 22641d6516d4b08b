package cli

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime"
)

type explanationJSON struct {
	Path        string                  `json:"path"`
	Value       params.Value            `json:"value"`
	Doc         string                  `json:"doc"`
	Type        string                  `json:"type"`
	Default     params.Value            `json:"default"`
	Required    bool                    `json:"required"`
	Assignments []assignmentJSON        `json:"assignments"`
	Inherited   *inheritanceJSON        `json:"inherited"`
	Enclosing   []historyJSON           `json:"enclosing"`
	Derived     map[string]params.Value `json:"derived"`
}

type inheritanceJSON struct {
	Path string `json:"path"`
	From string `json:"from,omitempty"`
}

type historyJSON struct {
	Path        string           `json:"path"`
	Assignments []assignmentJSON `json:"assignments"`
}

type assignmentJSON struct {
	Value string `json:"value"`
	placeJSON
	Source string     `json:"source,omitempty"`
	Stack  []callJSON `json:"stack,omitempty"`

	Constant *constantJSON `json:"constant,omitempty"`
}

// A constantJSON is the global that an assignment took its value from.
type constantJSON struct {
	placeJSON
	Source string `json:"source"`
}

type placeJSON struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	Flag   string `json:"flag,omitempty"`
}

// A callJSON is a function and where it was called, or else where a file was loaded.
type callJSON struct {
	Function string `json:"function,omitempty"`
	placeJSON
	from params.Pos
}

func placeAsJSON(o params.Origin) placeJSON {
	return placeJSON{o.Pos.File, o.Pos.Line, o.Pos.Col, o.Flag}
}

// callsOf returns the calls that led to an origin, the innermost first.
func callsOf(o params.Origin) (calls []callJSON) {
	for f := o.Stack; f != nil && f.Caller != nil; f = f.Caller {
		calls = append(calls, callJSON{f.Func, placeAsJSON(params.Origin{Pos: f.Caller.Pos}), f.Caller.Pos})
	}
	return calls
}

func explanationAsJSON(x *runtime.Explanation, constantOf constantFinder) explanationJSON {
	out := explanationJSON{
		Path: x.Path, Value: x.Value, Doc: x.Doc, Type: x.Type, Default: x.Default, Required: x.Required,
		Assignments: assignmentsAsJSON(x.Assignments, constantOf),
		Inherited:   (*inheritanceJSON)(x.Inherited),
		Enclosing:   []historyJSON{},
		Derived:     map[string]params.Value{},
	}
	for _, h := range x.Enclosing {
		out.Enclosing = append(out.Enclosing, historyJSON{h.Path, assignmentsAsJSON(h.Assignments, constantOf)})
	}
	for _, d := range x.Derived {
		out.Derived[d.Split] = d.Value
	}
	return out
}

func assignmentsAsJSON(assignments []params.Assignment, constantOf constantFinder) []assignmentJSON {
	out := make([]assignmentJSON, len(assignments))
	for i, a := range assignments {
		out[i] = assignmentJSON{a.Value, placeAsJSON(a.Origin), strings.TrimSpace(a.Origin.Pos.Text), callsOf(a.Origin), nil}
		if pos, ok := constantOf(a.Origin); ok {
			out[i].Constant = &constantJSON{placeAsJSON(params.Origin{Pos: pos}), strings.TrimSpace(pos.Text)}
		}
	}
	return out
}

// printIndented prints v as JSON.
func printIndented(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}
