package starlark

import (
	"fmt"
	"slices"
	"time"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
)

// maxCallDepth bounds the calls of classes' functions within each other.
const maxCallDepth = params.MaxDepth

// Call calls the function of p's class, which a config declared, with p, frozen,
// and then args. It has the limits that the config had. Calls may nest, and then
// share those limits, but the classes of one [Load] serve one goroutine at a time: see [Lock].
// The error, if any, is a *[params.Error] at the line that failed.
func Call(p *params.Params, args ...starlark.Value) (starlark.Value, error) {
	return CallNamed(p, args, nil)
}

// Lock waits until no other goroutine has locked a class of the [Load] that p's class
// is from. It goes around an outermost [Call], and not around those within it.
func Lock(p *params.Params) (unlock func()) {
	d := declarationOf(p.Class())
	if d == nil {
		return func() {}
	}
	d.ev.calling.Lock()
	return d.ev.calling.Unlock
}

// CallNamed is [Call], with arguments by name too.
func CallNamed(p *params.Params, args []starlark.Value, kwargs []starlark.Tuple) (starlark.Value, error) {
	return call(p, args, func(d *declaration) (starlark.Value, error) {
		return starlark.Call(d.ev.thread, d.fn, slices.Concat(starlark.Tuple{d.ev.wrap(p)}, args), kwargs)
	})
}

// FunctionOf returns the function of p's class, or nil if no config declared that class.
func FunctionOf(p *params.Params) *starlark.Function {
	if d := declarationOf(p.Class()); d != nil {
		return d.fn
	}
	return nil
}

// CallBack is like [Call], for a function that p's has handed out. It gets args alone.
func CallBack(p *params.Params, fn starlark.Callable, args ...starlark.Value) (starlark.Value, error) {
	return call(p, args, func(d *declaration) (starlark.Value, error) { return starlark.Call(d.ev.thread, fn, args, nil) })
}

const argumentsKey = "arguments"

// Arguments returns the args of the [Call] or [CallBack] that a thread serves, if any.
func Arguments(thread *starlark.Thread) []starlark.Value {
	args, _ := thread.Local(argumentsKey).([]starlark.Value)
	return args
}

func call(p *params.Params, args []starlark.Value, run func(*declaration) (starlark.Value, error)) (starlark.Value, error) {
	d := declarationOf(p.Class())
	if d == nil {
		return nil, p.Errorf("", "%s was not declared in a config", p.Class().Name)
	}
	ev := d.ev
	if ev.depth == maxCallDepth {
		return nil, &params.Error{Origin: ev.here(), Msg: fmt.Sprintf("classes call each other more than %d levels deep", maxCallDepth)}
	}
	defer ev.enter()()
	ev.thread.SetLocal(argumentsKey, args)
	if root := rootOf(p); !ev.frozen[root] {
		ev.frozen[root] = true
		defer delete(ev.frozen, root)
	}
	result, err := run(d)
	var errs params.Errors
	if ev.aborted != nil {
		errs = params.Errors{ev.aborted}
	} else if err != nil {
		errs = ev.explain(err)
	}
	if errs = ev.report(nil, errs); len(errs) == 0 {
		return result, nil
	}
	if errs[0].Path == "" {
		errs[0].Path = params.PathOf(p).String()
	}
	return nil, errs[0]
}

// enter starts a call, and returns the function that ends it. Each call has its
// own thread, or a layer within another of its class would count as recursion.
func (ev *evaluator) enter() (leave func()) {
	outer, outerMistakes := ev.thread, ev.mistakes
	ev.thread, ev.mistakes = ev.newThread(), newMistakes()
	var release func()
	if ev.depth++; ev.depth > 1 {
		release = ev.guard.Share(ev.thread)
	} else {
		ev.startAfresh()
		g, reason := ev.guard, ev.timeout()
		timer := time.AfterFunc(ev.opts.Limits.Time, func() { g.Stop(reason) })
		release = func() { timer.Stop() }
	}
	return func() {
		release()
		ev.depth--
		ev.thread, ev.mistakes = outer, outerMistakes
	}
}

// Abort fails the [Call] in progress for p, at the line that it has reached. It
// is for methods that cannot return an error, such as Truth.
func Abort(p *params.Params, err error) {
	if d := declarationOf(p.Class()); d != nil && d.ev.aborted == nil {
		d.ev.aborted = params.ErrorAt(d.ev.here(), err)
		d.ev.guard.Stop(err.Error())
	}
}

// Here returns the line that the [Call] in progress for p has reached.
func Here(p *params.Params) params.Origin {
	if d := declarationOf(p.Class()); d != nil {
		return d.ev.here()
	}
	return params.Origin{}
}

// Charge takes from a thread's memory what a function of a [Module] allocates.
func Charge(thread *starlark.Thread, bytes int) error { return evaluatorOf(thread).guard.Charge(bytes) }

// ParamsOf returns the node that v stands for, or nil.
func ParamsOf(v starlark.Value) *params.Params {
	p, _ := unwrap(v).(*params.Params)
	return p
}
