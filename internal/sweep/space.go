// Package sweep trains one experiment with many values of its flags, and ranks the results.
//
// A sweep keeps no state of its own. Its flags decide its trials, and a trial's
// config decides its run folder, so the same command resumes it.
package sweep

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
)

const (
	maxTrials = 10_000
	// maxRepeats is how many known points in a row show that a space has no others.
	maxRepeats = 10 * maxTrials
)

var errNoAxes = errors.New("there is nothing to sweep; give --arg or --set several values, " +
	"as in --set train.learner.learning_rate=1e-3,1e-2, or give the file variants = grid(...)")

// A Space is the values to try.
type Space struct {
	Args, Sets []string // each "name=values"
	Trials     int      // how many points to draw; 0 means the whole grid
	Seed       uint64
}

// A setting is the value of one flag.
type setting struct{ flag, name, value string }

// A point has a setting for each axis.
type point []setting

// of returns what the point gives to a flag, each as "name=value".
func (p point) of(flag string) (texts []string) {
	for _, s := range p {
		if s.flag == flag {
			texts = append(texts, s.name+"="+s.value)
		}
	}
	return texts
}

func (p point) String() string {
	return strings.Join(slices.Concat(p.of(ofVariant), p.of(flagArg), p.of(flagSet)), " ")
}

func (s Space) points() ([]point, error) {
	var axes []axis
	for i, text := range slices.Concat(s.Args, s.Sets) {
		flag := flagSet
		if i < len(s.Args) {
			flag = flagArg
		}
		a, err := parseAxis(flag, text)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(axes, func(b axis) bool { return a.flag == b.flag && a.name == b.name }) {
			return nil, fmt.Errorf("%s %s is given twice; list its values in one flag, with commas between them", flag, a.name)
		}
		axes = append(axes, a)
	}
	switch {
	case len(axes) == 0:
		return nil, errNoAxes
	case s.Trials < 0 || s.Trials > maxTrials:
		return nil, fmt.Errorf("--trials: got %d, want 1 to %d", s.Trials, maxTrials)
	case s.Trials > 0:
		return sample(axes, s.Trials, s.Seed), nil
	}
	return grid(axes)
}

// grid returns every combination. The last axis changes fastest.
func grid(axes []axis) ([]point, error) {
	points := []point{nil}
	for _, a := range axes {
		if a.interval != nil {
			return nil, fmt.Errorf("%s %s is drawn at random; say how often with --trials", a.flag, a.name)
		}
		if len(points)*len(a.values) > maxTrials {
			return nil, fmt.Errorf("the grid has more than %d trials; draw some of them with --trials", maxTrials)
		}
		var longer []point
		for _, p := range points {
			for _, value := range a.values {
				longer = append(longer, append(slices.Clip(p), setting{a.flag, a.name, value}))
			}
		}
		points = longer
	}
	return points, nil
}

// sample draws n distinct points, or all that there are. A larger n only adds to them.
func sample(axes []axis, n int, seed uint64) (points []point) {
	streams := make([]*rand.Rand, len(axes)) // one each, so that the order of the flags does not matter
	for i, a := range axes {
		streams[i] = rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE([]byte(a.flag+a.name)))))
	}
	seen := map[string]bool{}
	for repeats := 0; len(points) < n && repeats < maxRepeats; repeats++ {
		p := make(point, len(axes))
		for i, a := range axes {
			p[i] = setting{a.flag, a.name, a.draw(streams[i])}
		}
		if key := p.String(); !seen[key] {
			seen[key], points, repeats = true, append(points, p), 0
		}
	}
	return points
}
