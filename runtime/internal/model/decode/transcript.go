package decode

import (
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/internal/data/text"
)

// A transcript turns the tokens of a continuation into its text, up to the first stop string.
type transcript struct {
	characters *text.Decoder
	published  bool
	stops      []string
	ends       []int32 // which have no text

	owed    string // see [Prompt.Rest]; what is left of it
	ids     []int32
	text    strings.Builder // what has been given out
	held    string          // what a stop string may yet begin with
	stopped bool
}

// next returns the text that a token settles. It may stand in the place of the prompt's last tokens.
func (t *transcript) next(id int32, replaced []int32) string {
	switch t.ids = append(t.ids, id); {
	case slices.Contains(t.ends, id):
		return ""
	case replaced != nil:
		return t.add(t.characters.Extend(replaced, id))
	}
	return t.add(t.characters.Next(id))
}

func (t *transcript) add(more string) string {
	if rest, ok := strings.CutPrefix(t.owed, more); ok {
		t.owed, more = rest, ""
	} else {
		t.owed, more = "", strings.TrimPrefix(more, t.owed)
	}
	all := t.held + more
	settled := len(all)
	for _, stop := range t.stops {
		if at := strings.Index(all, stop); at >= 0 {
			settled, t.stopped = min(settled, at), true
		}
	}
	for at := 0; at < settled && !t.stopped; at++ {
		if slices.ContainsFunc(t.stops, func(stop string) bool { return strings.HasPrefix(stop, all[at:]) }) {
			settled = at
		}
	}
	t.held = all[settled:]
	t.text.WriteString(all[:settled])
	return all[:settled]
}

// flush returns what was held back, once no token will follow.
func (t *transcript) flush() string {
	if t.stopped {
		return ""
	}
	rest := t.held
	if t.published { // lingo's own tokenizers hold back nothing but a part of a character
		rest += t.characters.Flush()
	}
	t.text.WriteString(rest)
	return rest
}
