package starlark

import (
	"errors"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/starlark/internal/reword"
)

const maxErrors = 20

// errGiveUp ends an evaluation whose mistakes are already on record.
var errGiveUp = errors.New("cannot go on after the earlier errors")

// mistakes are the assignments that were refused. Evaluation goes on after one,
// both to find more and to learn where in the experiment its node ends up.
type mistakes struct {
	list    []mistake
	refused map[*params.Field]bool // errors that follow from these are noise
}

func newMistakes() mistakes { return mistakes{refused: map[*params.Field]bool{}} }

// A mistake is an error whose path starts at a node.
type mistake struct {
	err  *params.Error
	node *params.Params // nil if the path is whole, or there is none
}

// note records an error, at o, about a part of v's tree.
func (ev *evaluator) note(v params.Value, o params.Origin, err error) error {
	m := mistake{err: params.ErrorAt(o, err)}
	for ; v != nil && m.err.Path != "" && m.node == nil; v = params.Parent(v) {
		if p, ok := v.(*params.Params); ok && !p.Origin().IsZero() {
			m.node = p
			m.err.Path = strings.TrimPrefix(strings.TrimPrefix(m.err.Path, params.PathOf(p).String()), ".")
		}
	}
	repeated := slices.ContainsFunc(ev.list, func(old mistake) bool {
		return old.err.Origin.Pos == o.Pos && old.err.Origin.Flag == o.Flag && old.err.Msg == m.err.Msg
	})
	if !repeated {
		ev.list = append(ev.list, m)
	}
	if len(ev.list) >= maxErrors {
		return errGiveUp
	}
	return nil
}

// report returns the mistakes, with their paths in root if there is one, and
// then the other errors.
func (ev *evaluator) report(root *params.Params, others params.Errors) params.Errors {
	var errs params.Errors
	for _, m := range ev.list {
		if m.node != nil {
			m.err.Path = params.JoinPath(pathIn(root, m.node), m.err.Path)
		}
		errs = append(errs, m.err)
	}
	for _, e := range others {
		// A file with mistakes is broken, whatever else it is.
		if len(errs) == 0 || !errors.Is(e, ErrNoExperiment) && !errors.Is(e, ErrTemplate) {
			errs = append(errs, e)
		}
	}
	return errs[:min(len(errs), maxErrors)]
}

// pathIn returns the path to p or to its first copy; failing that, its class.
func pathIn(root, p *params.Params) string {
	if root == nil {
		return p.Class().Name
	}
	if rootOf(p) == root {
		return params.PathOf(p).String()
	}
	for q := range root.Nodes() {
		if q.Origin() == p.Origin() {
			return params.PathOf(q).String()
		}
	}
	return p.Class().Name
}

// unfinished returns what params.Check finds, less what follows from a mistake.
func (ev *evaluator) unfinished(root *params.Params) params.Errors {
	return slices.DeleteFunc(params.Check(root), func(e *params.Error) bool {
		at, err := root.Find(e.Path)
		for ok := err == nil; ok; at, ok = params.PlaceOf(at.Holder()) {
			if ev.refused[at.Field()] {
				return true
			}
		}
		return false
	})
}

// explain turns what ended an evaluation into errors for the user.
func (ev *evaluator) explain(err error) params.Errors {
	if errors.Is(err, errGiveUp) {
		return params.Errors{} // not nil, so that it still counts as an error
	}
	if errs, ok := errors.AsType[params.Errors](err); ok {
		return errs
	}
	// The innermost error has the whole call stack, across loads.
	var stack starlark.CallStack
	for cause := err; ; {
		evalErr, ok := errors.AsType[*starlark.EvalError](cause)
		if !ok {
			break
		}
		stack, err, cause = evalErr.CallStack, evalErr, evalErr.Unwrap()
	}
	if len(stack) > 1 && reword.BlamesCaller(err.Error()) {
		stack.Pop()
	}
	o := ev.originOf(len(stack), stack.At)
	if o.IsZero() {
		o = fileOrigin(ev.path)
	}
	if _, ok := errors.AsType[*params.Error](err); ok {
		return params.Errors{params.ErrorAt(o, err)}
	}
	return params.Errors{{Origin: o, Msg: reword.Message(err.Error())}}
}
