package starlark

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"

	starlarkmath "go.starlark.net/lib/math"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
	"go.starlark.net/syntax"

	"github.com/lingo/lingo/starlark/internal/guard"
)

// mathModule returns Starlark's math, with more of Python's.
func mathModule() *starlarkstruct.Module {
	members := maps.Clone(starlarkmath.Module.Members)
	members["inf"] = starlark.Float(math.Inf(1))
	for name, fn := range map[string]func(float64) float64{"log2": math.Log2, "log10": math.Log10} {
		members[name] = starlark.NewBuiltin(name, func(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
			var x starlark.Value
			if err := starlark.UnpackPositionalArgs(name, args, kwargs, 1, &x); err != nil {
				return nil, err
			}
			f, ok := starlark.AsFloat(x)
			if !ok {
				return nil, fmt.Errorf("%s: got %s, want a number", name, describe(x))
			}
			return starlark.Float(fn(f)), nil
		})
	}
	return &starlarkstruct.Module{Name: "math", Members: members}
}

// sum is Python's, which compensates for the rounding of floats.
func sum(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var items starlark.Iterable
	var total starlark.Value = starlark.MakeInt(0)
	if err := starlark.UnpackArgs(b.Name(), args, kwargs, "iterable", &items, "start?", &total); err != nil {
		return nil, err
	}
	if _, ok := total.(starlark.String); ok {
		return nil, errors.New(`sum: cannot add strings; write "".join(items)`)
	}
	if _, err := evaluatorOf(thread).guard.Weigh(items); err != nil {
		return nil, err
	}
	lost := 0.0
	for item := range starlark.Elements(items) {
		next, err := guard.Binary(thread, syntax.PLUS, total, item)
		if err != nil {
			return nil, err
		}
		if rounded, ok := next.(starlark.Float); ok {
			large, _ := starlark.AsFloat(total)
			small, _ := starlark.AsFloat(item)
			if math.Abs(large) < math.Abs(small) {
				large, small = small, large
			}
			lost += large - float64(rounded) + small
		}
		total = next
	}
	if f, ok := total.(starlark.Float); ok && !math.IsNaN(lost) && !math.IsInf(lost, 0) {
		return f + starlark.Float(lost), nil
	}
	return total, nil
}

// round is Python's: ties go to the even neighbour, and the result is an int
// unless a float is rounded to some digits.
func round(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var x starlark.Value
	var ndigits starlark.Value = starlark.None
	if err := starlark.UnpackArgs(b.Name(), args, kwargs, "number", &x, "ndigits?", &ndigits); err != nil {
		return nil, err
	}
	digits := 0
	if ndigits != starlark.None {
		if err := starlark.AsInt(ndigits, &digits); err != nil {
			return nil, fmt.Errorf("round: for ndigits, %w", err)
		}
	}
	switch x := x.(type) {
	case starlark.Int:
		return starlark.MakeBigInt(roundTo(new(big.Rat).SetInt(x.BigInt()), digits).Num()), nil
	case starlark.Float:
		exact := new(big.Rat).SetFloat64(float64(x))
		if exact == nil {
			return nil, fmt.Errorf("round: got %s, want a finite number", x)
		}
		if ndigits == starlark.None {
			return starlark.MakeBigInt(roundTo(exact, 0).Num()), nil
		}
		rounded, _ := roundTo(exact, digits).Float64()
		return starlark.Float(math.Copysign(rounded, float64(x))), nil
	}
	return nil, fmt.Errorf("round: got %s, want a number", describe(x))
}

func roundTo(x *big.Rat, digits int) *big.Rat {
	const beyondAnyFloat = 400
	digits = min(max(digits, -beyondAnyFloat), beyondAnyFloat)
	scale := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(digits, -digits))), nil))
	if digits < 0 {
		scale.Inv(scale)
	}
	x.Mul(x, scale)
	floor, rest := new(big.Int).DivMod(x.Num(), x.Denom(), new(big.Int))
	if half := rest.Lsh(rest, 1).Cmp(x.Denom()); half > 0 || half == 0 && floor.Bit(0) == 1 {
		floor.Add(floor, big.NewInt(1))
	}
	return x.Quo(new(big.Rat).SetInt(floor), scale)
}
