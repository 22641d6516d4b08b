package codetree

import (
	"cmp"
	"slices"

	"github.com/lingo/lingo/params"
)

// An Edit replaces a node. Old is nil if it adds one, and New if it removes one.
type Edit struct {
	Old, New *Node
	// beside is what the other side has of the line that gained or lost the node, if anything.
	beside *Node
}

// Node returns the new node or, failing that, the old.
func (e Edit) Node() *Node { return cmp.Or(e.New, e.Old) }

// Pos returns where the edit is in the new file. If nothing is left of its line, it returns the old one.
func (e Edit) Pos() (pos params.Pos, removed bool) {
	return cmp.Or(e.New, e.beside, e.Old).Pos(), e.New == nil && e.beside == nil
}

// Diff returns the edits that turn one version of a file into another, in order. There
// are none only if the two mean the same. A nil tree is an empty file.
func Diff(before, after *Tree) []Edit { return DiffNodes(before.statements(), after.statements()) }

func (t *Tree) statements() []*Node {
	if t == nil {
		return nil
	}
	return t.root.parts
}

// DiffNodes is [Diff] for any two lists of nodes.
func DiffNodes(before, after []*Node) []Edit {
	d := differ{renamed: map[*variable]*variable{}, taken: map[*variable]bool{}, paired: map[line]*Node{}}
	d.lists(&Node{parts: before}, &Node{parts: after})
	for i, e := range d.edits {
		if e.Old == nil || e.New == nil {
			d.edits[i].beside = d.paired[e.Node().line()]
		}
	}
	return d.edits
}

type differ struct {
	edits   []Edit
	renamed map[*variable]*variable // from an old local variable to the new one
	taken   map[*variable]bool      // the values of renamed
	paired  map[line]*Node          // from a line of either side to the other side's match for a node of it
}

type line struct {
	tree   *Tree
	number int
}

func (n *Node) line() line { return line{n.tree, n.Line} }

func (d *differ) pair(a, b *Node) {
	if !a.IsBlock() && !b.IsBlock() {
		d.paired[a.line()], d.paired[b.line()] = b, a
	}
}

func (d *differ) nodes(a, b *Node) {
	d.pair(a, b)
	switch {
	case a.hash == b.hash:
		d.twins(a, b)
	case a.label == b.label:
		d.lists(a, b)
	default:
		d.edits = append(d.edits, Edit{Old: a, New: b})
	}
}

// twins compares nodes that can differ only in which local variables they name.
func (d *differ) twins(a, b *Node) {
	d.pair(a, b)
	if x, y := a.variable, b.variable; x != nil && y != nil && x.local && y.local {
		if d.renamed[x] == nil && !d.taken[y] {
			d.renamed[x], d.taken[y] = y, true
		} else if d.renamed[x] != y {
			d.edits = append(d.edits, Edit{Old: a, New: b})
		}
	}
	for i, part := range a.parts {
		d.twins(part, b.parts[i])
	}
}

// likenesses are the ways to pair parts, from the surest on.
var likenesses = []func(a, b *Node) bool{
	func(a, b *Node) bool { return a.hash == b.hash },
	func(a, b *Node) bool { // such as two calls of one function, or assignments to one name
		return a.label == b.label && len(a.parts) > 0 && len(b.parts) > 0 && a.parts[0].hash == b.parts[0].hash
	},
	func(a, b *Node) bool { return a.label == b.label },
}

func (d *differ) lists(a, b *Node) {
	var match func(before, after []*Node, level int)
	match = func(before, after []*Node, level int) {
		if level < len(likenesses) {
			i, j := 0, 0
			for _, pair := range commonSubsequence(before, after, likenesses[level]) {
				match(before[i:pair[0]], after[j:pair[1]], level+1)
				d.nodes(before[pair[0]], after[pair[1]])
				i, j = pair[0]+1, pair[1]+1
			}
			match(before[i:], after[j:], level+1)
			return
		}
		if len(before) == len(after) {
			for i := range before {
				d.nodes(before[i], after[i])
			}
			return
		}
		for _, n := range before {
			d.edits = append(d.edits, Edit{Old: n})
		}
		for _, n := range after {
			d.edits = append(d.edits, Edit{New: n})
		}
	}
	match(a.parts, b.parts, 0)
}

// maxTable bounds the search for a common subsequence. Past it, only the ends are paired.
const maxTable = 1 << 22

// commonSubsequence returns the indices of a longest one.
func commonSubsequence(a, b []*Node, alike func(a, b *Node) bool) (pairs [][2]int) {
	start, endA, endB := 0, len(a), len(b)
	for ; start < min(endA, endB) && alike(a[start], b[start]); start++ {
		pairs = append(pairs, [2]int{start, start})
	}
	for start < min(endA, endB) && alike(a[endA-1], b[endB-1]) {
		endA, endB = endA-1, endB-1
	}
	if n, m := endA-start, endB-start; n*m > 0 && n*m <= maxTable {
		longest := make([]int32, (n+1)*(m+1))
		from := func(i, j int) *int32 { return &longest[(i-start)*(m+1)+j-start] }
		for i := endA - 1; i >= start; i-- {
			for j := endB - 1; j >= start; j-- {
				if *from(i, j) = max(*from(i+1, j), *from(i, j+1)); alike(a[i], b[j]) {
					*from(i, j) = *from(i+1, j+1) + 1
				}
			}
		}
		for i, j := start, start; i < endA && j < endB; {
			switch {
			case alike(a[i], b[j]):
				pairs, i, j = append(pairs, [2]int{i, j}), i+1, j+1
			case *from(i+1, j) >= *from(i, j+1):
				i++
			default:
				j++
			}
		}
	}
	for ; endA < len(a); endA, endB = endA+1, endB+1 {
		pairs = append(pairs, [2]int{endA, endB})
	}
	return pairs
}

// Lines returns the lines that the edits touch, on each side and in order.
func Lines(edits []Edit) (before, after []params.Pos) {
	for _, e := range edits {
		before, after = e.appendLines(before, e.Old), e.appendLines(after, e.New)
	}
	return distinctLines(before), distinctLines(after)
}

func (e Edit) appendLines(lines []params.Pos, side *Node) []params.Pos {
	if side != nil {
		for n := range side.All() {
			lines = append(lines, n.Pos())
		}
		return lines
	}
	if e.beside != nil {
		lines = append(lines, e.beside.Pos())
	}
	return lines
}

func distinctLines(lines []params.Pos) []params.Pos {
	order := func(a, b params.Pos) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) }
	slices.SortFunc(lines, order)
	return slices.CompactFunc(lines, func(a, b params.Pos) bool { return order(a, b) == 0 })
}
