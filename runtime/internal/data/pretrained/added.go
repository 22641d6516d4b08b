package pretrained

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const noID = -1

// An addedToken is found in the text before that is split into words.
type addedToken struct {
	Content    string `json:"content"`
	SingleWord bool   `json:"single_word"` // is not found inside a word
	LStrip     bool   `json:"lstrip"`      // takes in the white space before it
	RStrip     bool   `json:"rstrip"`
	Normalized bool   `json:"normalized"` // is found in the normalized text
	Special    bool   `json:"special"`

	id int32
}

func (a addedToken) isSame(other addedToken) bool { return a.Content == other.Content }

type addedTokens struct {
	raw, normalized matcher
	special         map[int32]bool
}

// add gives each token the model's id for it, or else the next, and returns their ids.
// Of two with the same content, the later has its way. With split, special ones are plain text.
func (t *Tokenizer) add(tokens []addedToken, model map[string]int32, split bool) (map[string]int32, error) {
	ids, settings := map[string]int32{}, map[string]addedToken{}
	for _, token := range tokens {
		if token.Content == "" {
			continue
		}
		id, ok := ids[token.Content]
		if !ok {
			id, ok = model[token.Content]
		}
		if !ok {
			id, t.tokens = int32(len(t.tokens)), append(t.tokens, token.Content)
		}
		token.id = id
		ids[token.Content], settings[token.Content] = id, token
	}
	t.added.special = map[int32]bool{}
	for _, content := range slices.Sorted(maps.Keys(settings)) {
		token, into := settings[content], &t.added.raw
		if t.added.special[token.id] = token.Special; token.Special && split {
			continue
		}
		if token.Normalized {
			var err error
			if content, err = t.normalize(content); err != nil {
				return nil, err
			}
			into = &t.added.normalized
		}
		into.trie.insert(content, int32(len(into.tokens)))
		into.tokens = append(into.tokens, token)
	}
	return ids, nil
}

// A matcher finds added tokens: the leftmost first, and there the longest.
type matcher struct {
	trie   trie // of indices into tokens
	tokens []addedToken
}

// split yields the added tokens of a piece, and with noID the text between them.
func (m *matcher) split(p piece) iter.Seq2[piece, int32] {
	return func(yield func(piece, int32) bool) {
		text, done := p.text, 0
		for at := 0; at < len(text) && m.tokens != nil; {
			var token *addedToken
			from, to := at, at+1
			for length, index := range m.trie.prefixes(text[at:]) {
				token, to = &m.tokens[index], at+length
			}
			if at = to; token == nil || token.SingleWord && insideWord(text[:from], text[to:]) {
				continue
			}
			if token.LStrip {
				from = len(strings.TrimRightFunc(text[:from], unicode.IsSpace))
			}
			if token.RStrip {
				to = len(text) - len(strings.TrimLeftFunc(text[to:], unicode.IsSpace))
			}
			if done < from && !yield(p.slice(done, from), noID) || !yield(piece{}, token.id) {
				return
			}
			done = to
		}
		if done < len(text) {
			yield(p.slice(done, len(text)), noID)
		}
	}
}

func insideWord(before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	first, _ := utf8.DecodeRuneInString(after)
	return isWord(last) || isWord(first)
}
