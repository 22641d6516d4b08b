package sweep

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/lingo/lingo/runtime"
	"github.com/lingo/lingo/starlark"
)

// flagVariant names the variant of a point. Its arguments are settings too, but only to be shown.
const (
	flagVariant = "--variant"
	ofVariant   = "variant"
)

// pointsOf returns the points of the flags or, if none has several values, the file's variants.
func pointsOf(opts Options, pin *runtime.Pin) ([]point, error) {
	points, err := opts.points()
	if err != nil && !errors.Is(err, errNoAxes) {
		return nil, err
	}
	if opts.Variant != "" {
		for i := range points {
			points[i] = append(points[i], setting{flag: flagVariant, value: opts.Variant})
		}
		return points, err
	}
	var fixed point
	if len(points) > 0 {
		fixed = points[0]
	}
	var survey starlark.Survey
	_, errOpen := runtime.Open(opts.Experiment, runtime.Options{Args: fixed.of(flagArg), Survey: &survey, Pinned: pin.Sources})
	switch {
	case len(survey.Variants) == 0 && err != nil && errOpen != nil && !errors.Is(errOpen, starlark.ErrTemplate):
		return nil, errOpen // it may be the grid that is wrong
	case len(survey.Variants) == 0:
		return points, err
	case len(points) > 1 || opts.Trials != 0 && err == nil:
		fmt.Fprintln(opts.Log, "the flags give the trials, so the file's variants are not used")
		return points, nil
	case opts.Trials != 0:
		return nil, errors.New("--trials draws from the values of flags; without it, every variant is trained")
	}
	return variantPoints(survey, fixed), nil
}

// variantPoints gives each point every argument that any variant has, so that they line up in a table.
func variantPoints(survey starlark.Survey, fixed point) (points []point) {
	var names []string
	for _, v := range survey.Variants {
		for _, arg := range v.Args {
			names = append(names, arg.Name)
		}
	}
	slices.Sort(names)
	names = slices.Compact(names)
	for _, v := range survey.Variants {
		p := append(slices.Clip(fixed), setting{flag: flagVariant, value: v.String()})
		given := slices.Concat(v.Args, survey.Parameters)
		for _, name := range names {
			value := "-"
			if i := slices.IndexFunc(given, func(arg starlark.Argument) bool { return arg.Name == name }); i >= 0 {
				value = given[i].Value
			}
			if text, err := strconv.Unquote(value); err == nil { // as --arg would have it
				value = text
			}
			p = append(p, setting{ofVariant, name, value})
		}
		points = append(points, p)
	}
	return points
}

// variant returns the arguments of the point's variant, or "".
func (p point) variant() string {
	if i := slices.IndexFunc(p, func(s setting) bool { return s.flag == flagVariant }); i >= 0 {
		return p[i].value
	}
	return ""
}

// flags returns those with which train runs the point.
func (p point) flags() (flags []string) {
	for _, s := range p {
		if s.flag == flagArg || s.flag == flagSet {
			flags = append(flags, s.flag, s.name+"="+s.value)
		}
	}
	if variant := p.variant(); variant != "" {
		flags = append(flags, flagVariant, variant)
	}
	return flags
}
