package guard

import (
	"errors"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// Binary applies an operator other than "and" and "or", within the thread's limits.
func Binary(thread *starlark.Thread, op syntax.Token, x, y starlark.Value) (starlark.Value, error) {
	g := of(thread)
	switch op {
	case syntax.EQL, syntax.NEQ, syntax.LT, syntax.LE, syntax.GT, syntax.GE:
		holds, err := g.compare(op, x, y)
		return starlark.Bool(holds), err
	case syntax.IN, syntax.NOT_IN:
		found, err := g.contains(y, x)
		return starlark.Bool(found == (op == syntax.IN)), err
	}
	x, y = plain(x), plain(y)
	n, err := g.estimate(op, x, y)
	if err != nil {
		return nil, err
	}
	if err := g.allow(n); err != nil {
		return nil, err
	}
	z, err := starlark.Binary(op, x, y)
	if err != nil {
		return nil, err
	}
	return g.keep(z, x, y)
}

func plain(v starlark.Value) starlark.Value {
	if view, ok := v.(View); ok {
		return view.Plain()
	}
	return v
}

// estimate returns a bound on the size of x op y.
func (g *Guard) estimate(op syntax.Token, x, y starlark.Value) (int, error) {
	if format, ok := x.(starlark.String); ok && op == syntax.PERCENT {
		n, err := g.Weigh(y)
		// Only %(name)s can use a value more than once.
		return len(format) + times(n, 1+strings.Count(string(format), "%(")), err
	}
	if _, ok := x.(starlark.Int); ok {
		x, y = y, x
	}
	switch x.(type) {
	case starlark.Int, starlark.Float:
		return 0, nil
	case *starlark.Dict, *starlark.Set:
		return g.Weigh(x, y) // the keys are hashed again
	}
	if count, ok := y.(starlark.Int); ok && op == syntax.STAR {
		return times(size(x), int(max(0, min(count.Float(), huge)))), nil
	}
	return size(x) + size(y), nil
}

func (g *Guard) compare(op syntax.Token, x, y starlark.Value) (bool, error) {
	if err := refusal(op, x, y); err != nil {
		return false, err
	}
	// A comparison with a scalar takes no time, however large the other side.
	if !isScalar(x) && !isScalar(y) {
		if _, err := g.Weigh(x); err != nil {
			return false, err
		}
		if _, err := g.Weigh(y); err != nil {
			return false, err
		}
	}
	if op == syntax.EQL || op == syntax.NEQ {
		same, err := equal(op, x, y)
		return same == (op == syntax.EQL), err
	}
	return starlark.CompareDepth(op, plain(x), plain(y), maxNesting)
}

// refusal returns the error for comparing an [Incomparable] with anything but None.
func refusal(op syntax.Token, x, y starlark.Value) error {
	for _, side := range []starlark.Value{x, y} {
		if v, ok := side.(Incomparable); ok && x != starlark.None && y != starlark.None {
			return v.RefuseComparison(op)
		}
	}
	return nil
}

func isScalar(v starlark.Value) bool {
	switch v.(type) {
	case starlark.NoneType, starlark.Bool, starlark.Int, starlark.Float, starlark.String:
		return true
	}
	return false
}

// equal is ==, but sees through views, and at any depth that Weigh allows. An
// item that refuses to be compared is told that the program wrote op.
func equal(op syntax.Token, x, y starlark.Value) (bool, error) {
	if err := refusal(op, x, y); err != nil {
		return false, err
	}
	x, y = plain(x), plain(y)
	switch x := x.(type) {
	case starlark.Tuple, *starlark.List:
		if x.Type() != y.Type() || starlark.Len(x) != starlark.Len(y) {
			return false, nil
		}
		for i := range starlark.Len(x) {
			if same, err := equal(op, x.(starlark.Indexable).Index(i), y.(starlark.Indexable).Index(i)); !same {
				return false, err
			}
		}
		return true, nil
	case *starlark.Dict:
		y, ok := y.(*starlark.Dict)
		if !ok || x.Len() != y.Len() {
			return false, nil
		}
		for key, item := range x.Entries() {
			other, found, _ := y.Get(key)
			if !found {
				return false, nil
			}
			if same, err := equal(op, item, other); !same {
				return false, err
			}
		}
		return true, nil
	}
	same, err := starlark.Equal(x, y)
	return same && err == nil, nil
}

func (g *Guard) contains(container, x starlark.Value) (bool, error) {
	if _, isMapping := container.(starlark.Mapping); !isMapping {
		container = plain(container)
	}
	switch container.(type) {
	case starlark.Tuple, *starlark.List:
		i, err := g.Index(container.(starlark.Indexable), x)
		return i >= 0, err
	}
	if _, err := g.Weigh(x); err != nil {
		return false, err
	}
	found, err := starlark.Binary(syntax.IN, x, container)
	return found == starlark.True, err
}

// Index returns the index of the first item that equals x, or -1.
func (g *Guard) Index(items starlark.Indexable, x starlark.Value) (int, error) {
	for i := range items.Len() {
		if same, err := g.compare(syntax.EQL, items.Index(i), x); same || err != nil {
			return i, err
		}
	}
	return -1, nil
}

// An update is the right side of an augmented assignment. The statement x += y
// becomes x ^= update(+, y): the interpreter still evaluates the target just
// once, knows no ^ for these operands, and so hands both to Binary.
type update struct {
	thread  *starlark.Thread
	op      syntax.Token
	operand starlark.Value
}

func (*update) String() string        { return "update" }
func (*update) Type() string          { return "update" }
func (*update) Freeze()               {}
func (*update) Truth() starlark.Bool  { return true }
func (*update) Hash() (uint32, error) { return 0, errors.New("unhashable type: update") }

func (u *update) Binary(_ syntax.Token, x starlark.Value, _ starlark.Side) (starlark.Value, error) {
	_, iterable := u.operand.(starlark.Iterable)
	switch target := x.(type) {
	case Extender:
		if u.op == syntax.PLUS && iterable {
			return x, target.Extend(u.operand)
		}
	case *starlark.List:
		if u.op == syntax.PLUS && iterable {
			return x, u.call(x, "extend")
		}
	case *starlark.Dict:
		if _, ok := u.operand.(starlark.IterableMapping); ok && u.op == syntax.PIPE {
			return x, u.call(x, "update")
		}
	}
	return Binary(u.thread, u.op, x, u.operand)
}

func (u *update) call(x starlark.Value, name string) error {
	method, err := Attr(x, name)
	if err == nil {
		_, err = starlark.Call(u.thread, method, starlark.Tuple{u.operand}, nil)
	}
	return err
}
