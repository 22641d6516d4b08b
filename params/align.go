package params

import (
	"math"
	"slices"
)

// A move consumes an item of the old list, of the new one, or of both.
type move byte

const (
	pair move = iota
	drop
	insert
)

const (
	// Replacing a node with one of another class costs less than a drop and an
	// insert, but more than any change within a class.
	gapCost, classCost = 1.0, 1.5
	// kinshipBonus is small enough to do no more than break ties.
	kinshipBonus = 1.0 / (1 << 32)
	// alignCells bounds the table; long lists are searched near the diagonal.
	alignCells = 1 << 22
)

// align returns the cheapest moves that turn a into b.
func align(a, b []Value) []move {
	// Where lengths differ, which of some equal items is the odd one out is left to the search.
	settled := func(x, y Value) bool {
		return Equal(x, y) && (len(a) == len(b) || slices.Equal(sourceOf(x), sourceOf(y)))
	}
	head, tail := 0, 0
	for head < min(len(a), len(b)) && settled(a[head], b[head]) {
		head++
	}
	for head+tail < min(len(a), len(b)) && settled(a[len(a)-1-tail], b[len(b)-1-tail]) {
		tail++
	}
	ids := map[string]int{}
	middle := cheapestMoves(sketches(a[head:len(a)-tail], ids), sketches(b[head:len(b)-tail], ids))
	return slices.Concat(make([]move, head), middle, make([]move, tail))
}

// A sketch is an item reduced to what makes comparing it cheap.
type sketch struct {
	class  *Class
	fields []int // equal values have equal numbers
	source []site
}

// A site is a place in the source, told by its text, since edits renumber lines.
type site struct {
	text string
	col  int
}

// sourceOf returns where a node was made, and then the calls that led there.
func sourceOf(v Value) []site {
	p, ok := v.(*Params)
	if !ok {
		return nil
	}
	sites := []site{{p.origin.Pos.Text, p.origin.Pos.Col}}
	for f := p.origin.Stack; f != nil && f.Caller != nil; f = f.Caller {
		sites = append(sites, site{f.Caller.Pos.Text, f.Caller.Pos.Col})
	}
	return sites
}

func sketches(items []Value, ids map[string]int) []sketch {
	all := make([]sketch, len(items))
	for i, item := range items {
		parts := []Value{item}
		if p, ok := item.(*Params); ok {
			all[i].class, all[i].source, parts = p.class, sourceOf(p), p.items
		}
		for _, part := range parts {
			text := Format(part)
			if _, ok := ids[text]; !ok {
				ids[text] = len(ids)
			}
			all[i].fields = append(all[i].fields, ids[text])
		}
	}
	return all
}

func (s sketch) distance(t sketch) float64 {
	if !s.class.isVersionOf(t.class) {
		return classCost
	}
	differing := 0.0
	for i, id := range s.fields {
		if i >= len(t.fields) || id != t.fields[i] {
			differing++
		}
	}
	shared := 0
	for shared < min(len(s.source), len(t.source)) && s.source[shared] == t.source[shared] {
		shared++
	}
	return differing/(differing+1) - kinshipBonus*float64(shared)
}

// cheapestMoves is the edit distance algorithm, confined to a band.
func cheapestMoves(a, b []sketch) []move {
	n, m := len(a), len(b)
	reach := alignCells/(n+1) + m/(n+1) + 1 // enough for each row to meet the next
	band := func(i int) (lo, hi int) {
		centre := i * m / max(n, 1)
		return max(centre-reach, 0), min(centre+reach, m)
	}
	// best[i][j-lo] is the first move that aligns a[i:] with b[j:].
	best := make([][]move, n+1)
	var below []float64
	belowLo := 0
	for i := n; i >= 0; i-- {
		lo, hi := band(i)
		row := make([]float64, hi-lo+1)
		best[i] = make([]move, len(row))
		for j := hi; j >= lo; j-- {
			if i == n && j == m {
				continue
			}
			cost, first := costAt(below, j-belowLo)+gapCost, drop
			if c := costAt(row, j+1-lo) + gapCost; c < cost {
				cost, first = c, insert
			}
			if i < n && j < m {
				if c := costAt(below, j+1-belowLo) + a[i].distance(b[j]); c <= cost {
					cost, first = c, pair
				}
			}
			row[j-lo], best[i][j-lo] = cost, first
		}
		below, belowLo = row, lo
	}
	var moves []move
	for i, j := 0, 0; i < n || j < m; {
		lo, _ := band(i)
		next := best[i][j-lo]
		moves = append(moves, next)
		if next != insert {
			i++
		}
		if next != drop {
			j++
		}
	}
	return moves
}

func costAt(row []float64, j int) float64 {
	if j < 0 || j >= len(row) {
		return math.Inf(1)
	}
	return row[j]
}
