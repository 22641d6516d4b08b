package params

import (
	"bytes"
	"fmt"
	"math"
	"strings"
)

const (
	starWidth  = 100
	starIndent = "    "
	// starDepth keeps an expression within what Starlark's parser will nest.
	starDepth = 24
)

// Star renders a tree as a self-contained .star file that evaluates to an equal
// tree. It spells out defaults too, other than None, so that the file keeps its
// meaning if a default changes. The classes that the config declared come first.
func Star(root *Params) string {
	listing := listingOf(root)
	s := starWriter{out: []byte(listing.Text), aliases: listing.Aliases}
	s.define("experiment", root)
	return string(s.out)
}

type starWriter struct {
	out     []byte
	helpers int
	aliases map[*Class]string
}

func (s *starWriter) define(name string, v Value) {
	statement := s.appendValue([]byte(name+" = "), v, 0)
	if len(s.out) > 0 {
		s.out = append(s.out, '\n')
	}
	s.out = append(append(s.out, statement...), '\n')
}

func isUnset(f *Field, v Value) bool { return isNone(v) && isNone(f.Default) }

func (s *starWriter) appendValue(out []byte, v Value, level int) []byte {
	if level == starDepth && branchOf(v) != nil {
		s.helpers++
		name := fmt.Sprintf("_part%d", s.helpers)
		s.define(name, v)
		return append(out, name...)
	}
	room := starWidth - (len(out) - bytes.LastIndexByte(out, '\n'))
	line := formatter{limit: max(room, 0), omit: isUnset, aliases: s.aliases}
	if line.value(v); !line.full() {
		return append(out, line.out...)
	}
	b := branchOf(v)
	if b == nil || len(b.items) == 0 {
		whole := formatter{limit: math.MaxInt, aliases: s.aliases}
		whole.value(v)
		return append(out, whole.out...)
	}
	opening, closing := brackets(v, s.aliases)
	indent := "\n" + strings.Repeat(starIndent, level)
	out = append(out, opening...)
	for i, item := range b.items {
		if p, ok := v.(*Params); ok && isUnset(p.class.Fields[i], item) {
			continue
		}
		out = appendLabel(append(out, indent+starIndent...), v, i)
		out = append(s.appendValue(out, item, level+1), ',')
	}
	return append(out, indent+closing...)
}
