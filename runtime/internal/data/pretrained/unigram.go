package pretrained

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// unigram finds the tokens of a word whose scores have the highest sum.
type unigram struct {
	ids          map[string]int32
	trie         trie
	scores       []float64
	unknownScore float64
	unknown      unknown
	fallback     byteFallback
}

func (s *modelSpec) unigram() (*unigram, error) {
	var entries [][2]jsontext.Value
	if err := unmarshal(s.Vocab, &entries); err != nil || len(entries) == 0 {
		return nil, fmt.Errorf("vocab: %w", cmp.Or(err, errors.New("is empty")))
	}
	s.ids = make(map[string]int32, len(entries))
	m := &unigram{ids: s.ids, unknown: unknown(*cmp.Or(s.UnkID, new(int32(noID))))}
	if m.unknown < noID || int(m.unknown) >= len(entries) {
		return nil, fmt.Errorf("got the unk_id %d, want one below %d", m.unknown, len(entries))
	}
	for id, entry := range entries {
		text, errText := jsontext.AppendUnquote(nil, entry[0])
		score, errScore := parseScore(string(entry[1]))
		if errText != nil || errScore != nil {
			return nil, fmt.Errorf("vocab: got %.60s, want a token and its score", entry)
		}
		token := string(text)
		s.ids[token], s.tokens, m.scores = int32(id), append(s.tokens, token), append(m.scores, score)
		m.trie.insert(token, int32(id))
	}
	const unknownPenalty = 10
	m.unknownScore, m.fallback = slices.Min(m.scores)-unknownPenalty, s.byteFallback()
	return m, nil
}

// parseScore rounds twice, as the JSON reader of tokenizers does. The last bit
// decides between two orders of the same tokens.
func parseScore(number string) (float64, error) {
	whole, fraction, _ := strings.Cut(number, ".")
	if digits, err := strconv.ParseInt(whole+fraction, 10, 64); err == nil {
		return float64(digits) / math.Pow10(len(fraction)), nil
	}
	return strconv.ParseFloat(number, 64)
}

// A step is the last token of the best path to a place in a word.
type step struct {
	score      float64
	length, id int32
}

func (m *unigram) append(ids []int32, word string) (_ []int32, err error) {
	const short = 32 // a word that needs no allocation
	best := append(make([]step, 0, short), make([]step, len(word)+1)...)
	for at, r := range word {
		offer := func(length int, id int32, score float64) {
			if to, sum := &best[at+length], best[at].score+score; to.length == 0 || sum > to.score {
				*to = step{sum, int32(length), id}
			}
		}
		known := false
		for length, id := range m.trie.prefixes(word[at:]) {
			offer(length, id, m.scores[id])
			known = known || length == utf8.RuneLen(r)
		}
		if !known {
			offer(utf8.RuneLen(r), int32(m.unknown), m.unknownScore)
		}
	}
	start := len(ids)
	for to := len(word); to > 0 && err == nil; {
		from := to - int(best[to].length)
		if best[to].id != int32(m.unknown) {
			ids, to = append(ids, best[to].id), from
			continue
		}
		for from > 0 && best[from].id == int32(m.unknown) {
			from -= int(best[from].length)
		}
		before := len(ids)
		ids, err = m.appendUnknown(ids, word[from:to])
		slices.Reverse(ids[before:])
		to = from
	}
	slices.Reverse(ids[start:])
	return ids, err
}

func (m *unigram) appendUnknown(ids []int32, text string) ([]int32, error) {
	if id, ok := m.ids[text]; ok {
		return append(ids, id), nil
	}
	if ids, ok := m.fallback.append(ids, text); ok {
		return ids, nil
	}
	return m.unknown.append(ids, text)
}
