package starlark

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/starlark/internal/guard"
)

const experimentName = "experiment"

// An evaluator is the state of one call of Load. Every file runs on its one
// thread, so they share a budget and a call stack.
type evaluator struct {
	opts   Options
	path   string
	thread *starlark.Thread
	guard  *guard.Guard

	modules map[string]*module // by the name in their positions
	loaded  map[string]*module // by absolute path
	loading []*module          // the chain of loads in progress
	files   []string

	surveyed Survey
	traces   []*trace // of the files, if there is to be a survey

	declared []*declaration
	depth    int           // of the calls of their functions
	aborted  *params.Error // see Abort
	calling  sync.Mutex    // see Lock

	wrappers map[params.Value]starlark.Value
	frozen   map[params.Value]bool // the roots of loaded trees
	folders
	mistakes
	copies
}

const evaluatorKey = "evaluator"

func evaluatorOf(thread *starlark.Thread) *evaluator { return thread.Local(evaluatorKey).(*evaluator) }

func newEvaluator(path string, opts Options) (*evaluator, error) {
	folders, err := newFolders(path, opts.BaseDir)
	if err != nil {
		return nil, err
	}
	ev := &evaluator{
		opts:     opts,
		path:     path,
		modules:  map[string]*module{},
		loaded:   map[string]*module{},
		frozen:   map[params.Value]bool{},
		folders:  folders,
		mistakes: newMistakes(),
	}
	ev.thread = ev.newThread()
	ev.startAfresh()
	ev.guard.OnString = ev.deriveWriter
	return ev, nil
}

func (ev *evaluator) newThread() *starlark.Thread {
	thread := &starlark.Thread{Load: ev.load, Print: ev.print}
	thread.SetLocal(evaluatorKey, ev)
	return thread
}

// startAfresh gives the thread a whole budget, and forgets what the last one paid for.
func (ev *evaluator) startAfresh() {
	ev.guard = guard.New(ev.thread, ev.opts.Limits.Steps, ev.opts.Limits.Memory)
	ev.wrappers, ev.aborted = map[params.Value]starlark.Value{}, nil
	ev.copies = copies{copiedAt: map[params.Value]params.Pos{}, late: map[params.Pos]lateChange{}}
}

func (ev *evaluator) timeout() string {
	return fmt.Sprintf("the config ran for more than the limit of %v", ev.opts.Limits.Time)
}

func (ev *evaluator) print(_ *starlark.Thread, text string) {
	if ev.opts.Print != nil {
		ev.opts.Print(ev.here().Pos, text)
	}
}

// run does the work of an evaluation.
func (ev *evaluator) run(work func(*evaluator) (*Result, params.Errors)) (result *Result, errs params.Errors) {
	defer func() {
		// A fault in the interpreter must not take a long-lived caller down.
		if r := recover(); r != nil {
			result, errs = nil, params.Errors{{Origin: fileOrigin(ev.path), Msg: fmt.Sprintf("internal error: %v", r)}}
		}
	}()
	return work(ev)
}

// classes evaluates the files for the sake of their classes alone.
func (ev *evaluator) classes() (*Result, params.Errors) {
	var errs params.Errors
	if _, err := ev.runMain(); err != nil {
		errs = ev.explain(err)
	}
	return &Result{Classes: ev.declaredClasses()}, ev.report(nil, errs)
}

func (ev *evaluator) runMain() (*module, error) {
	main, err := ev.exec(ev.path, ev.base)
	if err != nil {
		return nil, err
	}
	return main, ev.unnamed()
}

func (ev *evaluator) result() (*Result, params.Errors) {
	root, err := ev.experiment()
	if err != nil {
		return nil, ev.report(nil, ev.explain(err))
	}
	warnings := ev.lostChanges(root)
	for _, text := range ev.opts.Sets {
		if err := ev.applySet(root, text); err != nil {
			return nil, ev.report(root, ev.explain(err))
		}
	}
	if errs := ev.report(root, ev.unfinished(root)); len(errs) > 0 {
		return nil, errs
	}
	if err := ev.seal(root); err != nil {
		return nil, ev.explain(err)
	}
	return &Result{Params: root, Warnings: warnings, Files: ev.files, Classes: ev.declaredClasses()}, nil
}

// experiment runs the main file, and returns a tree that is free to change.
func (ev *evaluator) experiment() (*params.Params, error) {
	main, err := ev.runMain()
	if err != nil {
		return nil, err
	}
	v, ok := main.globals[experimentName]
	if !ok {
		return nil, noExperiment(main)
	}
	if err := checkVariants(main); err != nil {
		return nil, err
	}
	origin, verb := main.definition(experimentName), "is"
	if fn, ok := v.(*starlark.Function); ok {
		if ev.opts.Survey != nil {
			ev.surveyed = Survey{Parameters: ev.defaults(fn), AnyArgument: fn.HasKwargs(), Variants: ev.variants(main, fn)}
		}
		kwargs, err := ev.variantArguments(main, fn)
		if err == nil {
			kwargs, err = ev.arguments(fn, origin, kwargs)
		}
		if err != nil {
			return nil, err
		}
		if v, err = starlark.Call(ev.thread, fn, nil, kwargs); err != nil {
			return nil, err
		}
		verb = "returned"
	} else if len(ev.opts.Args) > 0 {
		return nil, &params.Error{
			Origin: params.Origin{Flag: "--arg " + ev.opts.Args[0]},
			Msg:    fmt.Sprintf("the experiment in %s is not a function, so it takes no --arg; use --set to change a value", ev.path),
		}
	} else if ev.opts.Variant != "" {
		return nil, &params.Error{
			Origin: params.Origin{Flag: "--variant " + ev.opts.Variant},
			Msg:    fmt.Sprintf("the experiment in %s is not a function, so it has no variants", ev.path),
		}
	}
	n, ok := v.(node)
	if !ok {
		return nil, &params.Error{Origin: origin, Msg: fmt.Sprintf("experiment %s %s, want Params%s", verb, describe(v), callHint(v))}
	}
	if ev.frozen[n.p] || params.Parent(n.p) != nil {
		return n.p.Copy(), nil
	}
	return n.p, nil
}

func noExperiment(m *module) error {
	msg := "the file does not define experiment; end it with experiment = ..., or def experiment()"
	names := slices.DeleteFunc(m.globals.Keys(), func(name string) bool { return strings.HasPrefix(name, "_") })
	if near := params.Suggest(experimentName, names); near != "" {
		msg = fmt.Sprintf("the file does not define experiment; is %q meant to be it?", near)
	}
	return &params.Error{Origin: fileOrigin(m.Name), Msg: msg, Err: ErrNoExperiment}
}
