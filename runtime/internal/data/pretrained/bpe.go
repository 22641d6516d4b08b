package pretrained

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// bpe starts from a word's characters, and merges the neighbours of the lowest rank until none have one.
type bpe struct {
	ids            map[string]int32
	merges         map[[2]int32]merge
	prefix, suffix string // of all but a word's first character, and of its last
	fallback       byteFallback
	unknown        unknown
	dropsUnknown   bool
	fusesUnknown   bool
	wholeWords     bool // a word that is a token needs no merges
}

type merge struct{ rank, id int32 }

func (s *modelSpec) bpe() (*bpe, error) {
	if s.Dropout != 0 {
		return nil, errors.New("dropout is not implemented; set it to null")
	}
	m := &bpe{
		ids: s.ids, merges: make(map[[2]int32]merge, len(s.ids)), prefix: *cmp.Or(s.Prefix, new("")), suffix: s.Suffix,
		fallback: s.byteFallback(), unknown: s.unknown(), dropsUnknown: s.UnkToken == nil, fusesUnknown: s.FuseUnk, wholeWords: s.IgnoreMerges,
	}
	return m, m.readMerges(s.Merges)
}

// readMerges allocates nothing for a merge, since a model's first token waits for all of them.
func (m *bpe) readMerges(list jsontext.Value) error {
	switch list.Kind() {
	case 0, 'n':
		return nil
	case '[':
	default:
		return errors.New("merges: want a list")
	}
	d, prefix := jsontext.NewDecoder(bytes.NewBuffer(list)), []byte(m.prefix)
	_, err := d.ReadToken()
	var text []byte
	for rank := int32(0); err == nil && d.PeekKind() != ']'; rank++ {
		start, cut := d.InputOffset(), 0
		text, cut, err = readMerge(d, text[:0])
		a, okA := m.ids[string(text[:cut])]
		b, okB := m.ids[string(text[cut:])]
		id, ok := m.ids[string(append(text[:cut], bytes.TrimPrefix(text[cut:], prefix)...))]
		if !okA || !okB || !ok {
			return fmt.Errorf("the merge %.60s is not of two tokens that make a third", bytes.TrimLeft(list[start:d.InputOffset()], ", \t\r\n"))
		}
		m.merges[[2]int32{a, b}] = merge{rank, id}
	}
	return err
}

// readMerge reads "a b" or ["a", "b"] into room, and returns the two tokens with the place where
// they meet. Anything else gives no tokens.
func readMerge(d *jsontext.Decoder, room []byte) (text []byte, cut int, err error) {
	// appendString appends the next value, if it is a string.
	appendString := func(to []byte) []byte {
		var content jsontext.Value
		if content, err = d.ReadValue(); content.Kind() == '"' {
			to, err = jsontext.AppendUnquote(to, content)
		}
		return to
	}
	if d.PeekKind() != '[' {
		left, right, _ := bytes.Cut(appendString(room), []byte(" "))
		return append(left, right...), len(left), err
	}
	count := 0
	for _, err = d.ReadToken(); err == nil && d.PeekKind() != ']'; count++ {
		cut = len(room)
		room = appendString(room)
	}
	if _, end := d.ReadToken(); count != 2 {
		return nil, 0, cmp.Or(err, end)
	}
	return room, cut, err
}

func (m *bpe) append(ids []int32, word string) ([]int32, error) {
	if m.wholeWords {
		if id, ok := m.ids[word]; ok {
			return append(ids, id), nil
		}
	}
	start := len(ids)
	ids, err := m.appendCharacters(ids, word)
	return ids[:start+m.mergeAll(ids[start:])], err
}

func (m *bpe) appendCharacters(ids []int32, word string) (_ []int32, err error) {
	pending := "" // Unknown text gets its id late, and so after any bytes that follow it, as in tokenizers.
	flush := func() {
		if pending != "" && err == nil {
			ids, err = m.unknown.append(ids, pending)
		}
		pending = ""
	}
	for at, r := range word {
		end := at + utf8.RuneLen(r)
		token := word[at:end]
		if at > 0 && m.prefix != "" {
			token = m.prefix + token
		}
		if end == len(word) && m.suffix != "" {
			token += m.suffix
		}
		id, ok := m.ids[token]
		if ok {
			flush()
			ids = append(ids, id)
		} else if ids, ok = m.fallback.append(ids, token); !ok && !m.dropsUnknown {
			if !m.fusesUnknown {
				flush()
			}
			pending = token
		}
	}
	flush()
	return ids, err
}

// mergeAll works in place, and returns the new length. Its queue keeps the time near
// linear for the models that take a whole text as one word.
func (m *bpe) mergeAll(ids []int32) int {
	type link struct{ previous, next int32 }
	const short = 32 // a word that needs no allocation
	links, queue, end := make([]link, 0, short), make(mergeQueue, 0, short), int32(len(ids))
	find := func(at int32) (merge, bool) {
		if at < 0 || links[at].next == end {
			return merge{}, false
		}
		found, ok := m.merges[[2]int32{ids[at], ids[links[at].next]}]
		return found, ok
	}
	for at := range end {
		links = append(links, link{at - 1, at + 1})
	}
	for at := range end {
		if found, ok := find(at); ok {
			queue = queue.push(found.rank, at)
		}
	}
	for len(queue) > 0 {
		var rank, at int32
		queue, rank, at = queue.pop()
		found, ok := find(at)
		if !ok || found.rank != rank { // An earlier merge took one of the two.
			continue
		}
		gone := links[at].next
		ids[at], ids[gone], links[at].next = found.id, noID, links[gone].next
		if next := links[at].next; next < end {
			links[next].previous = at
		}
		for _, at := range [...]int32{links[at].previous, at} {
			if found, ok := find(at); ok {
				queue = queue.push(found.rank, at)
			}
		}
	}
	return len(slices.DeleteFunc(ids, func(id int32) bool { return id == noID }))
}

// A mergeQueue is a heap of ranks and places. That of container/heap would allocate for each.
type mergeQueue []int64

func (q mergeQueue) push(rank, at int32) mergeQueue {
	q = append(q, int64(rank)<<32|int64(at))
	for i := len(q) - 1; i > 0 && q[i] < q[(i-1)/2]; i = (i - 1) / 2 {
		q[i], q[(i-1)/2] = q[(i-1)/2], q[i]
	}
	return q
}

func (q mergeQueue) pop() (rest mergeQueue, rank, at int32) {
	top := q[0]
	q[0], q = q[len(q)-1], q[:len(q)-1]
	for i, child := 0, 1; child < len(q); i, child = child, 2*child+1 {
		if child+1 < len(q) && q[child+1] < q[child] {
			child++
		}
		if q[i] <= q[child] {
			break
		}
		q[i], q[child] = q[child], q[i]
	}
	return q, int32(top >> 32), int32(top)
}
