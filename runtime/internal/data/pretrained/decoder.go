package pretrained

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// A decoder rewrites tokens, perhaps in place, into the parts of a text.
type decoder func(tokens []string) []string

type decoderSpec struct {
	metaspace
	Type     string           `json:"type"`
	Decoders []jsontext.Value `json:"decoders"`
	Prefix   string           `json:"prefix"`
	Suffix   string           `json:"suffix"`
	Cleanup  bool             `json:"cleanup"`
	Pattern  patternSpec      `json:"pattern"`
	Content  string           `json:"content"`
	Start    int              `json:"start"`
	Stop     int              `json:"stop"`

	// A ByteLevel has these, and no use for them.
	TrimOffsets bool `json:"trim_offsets"`
	UseRegex    bool `json:"use_regex"`
}

func parseDecoder(content jsontext.Value) (decoder, error) {
	var s decoderSpec
	kind, err := stageOf(content, &s, "BPEDecoder", "ByteFallback", "ByteLevel", "Fuse", "Metaspace", "Replace", "Sequence", "Strip", "WordPiece")
	if err != nil {
		return nil, err
	}
	switch kind {
	case "Sequence":
		stages, err := parseAll(s.Decoders, parseDecoder)
		return func(tokens []string) []string {
			for _, stage := range stages {
				tokens = stage(tokens)
			}
			return tokens
		}, err
	case "BPEDecoder":
		return eachToken(func(token string, _, last bool) string { return spaced(token, s.Suffix, !last) }), nil
	case "ByteFallback":
		return joinBytes, nil
	case "ByteLevel":
		return func(tokens []string) []string {
			var content []byte
			for _, token := range tokens {
				content = appendSpelled(content, token)
			}
			return []string{validText(content)}
		}, nil
	case "Fuse":
		return func(tokens []string) []string { return []string{strings.Join(tokens, "")} }, nil
	case "Metaspace":
		return eachToken(func(token string, first, _ bool) string {
			return spaced(token, s.Replacement, !first || s.scheme() == "never")
		}), s.check()
	case "Replace":
		p, err := s.Pattern.build()
		return eachToken(func(token string, _, _ bool) string {
			token, _ = p.replace(token, s.Content) // a search that takes too long leaves it as it is
			return token
		}), err
	case "Strip":
		return eachToken(s.strip), nil
	case "WordPiece":
		return eachToken(s.wordPiece), nil
	}
	return func(tokens []string) []string { return []string{strings.Join(tokens, " ")} }, nil
}

func eachToken(rewrite func(token string, first, last bool) string) decoder {
	return func(tokens []string) []string {
		for i, token := range tokens {
			tokens[i] = rewrite(token, i == 0, i == len(tokens)-1)
		}
		return tokens
	}
}

// spaced replaces a mark by a space, or else removes it.
func spaced(token, mark string, space bool) string {
	if space {
		return strings.ReplaceAll(token, mark, " ")
	}
	return strings.ReplaceAll(token, mark, "")
}

func (s *decoderSpec) strip(token string, _, _ bool) string {
	for range min(s.Start, len(token)) {
		token = strings.TrimPrefix(token, s.Content)
	}
	for range min(s.Stop, len(token)) {
		token = strings.TrimSuffix(token, s.Content)
	}
	return token
}

func (s *decoderSpec) wordPiece(token string, first, _ bool) string {
	if rest, continues := strings.CutPrefix(token, s.Prefix); !first && continues {
		token = rest
	} else if !first {
		token = " " + token
	}
	if s.Cleanup {
		return cleanUp(strings.ReplaceAll(token, " do not", " don't"))
	}
	return token
}

// cleanedUp has every character of what cleanUp looks for.
const cleanedUp = " .?!,'ntmsver"

// cleanUp removes the spaces before punctuation and English contractions.
func cleanUp(text string) string {
	for _, spaced := range [...]string{" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're"} {
		text = strings.ReplaceAll(text, spaced, strings.TrimSpace(spaced))
	}
	return text
}

// joinBytes turns each run of tokens such as <0xE2> into its text, or else into a U+FFFD for each.
func joinBytes(tokens []string) (out []string) {
	var run []byte
	flush := func() {
		if !utf8.Valid(run) {
			out = append(out, slices.Repeat([]string{"\ufffd"}, len(run))...)
		} else if len(run) > 0 {
			out = append(out, string(run))
		}
		run = run[:0]
	}
	for _, token := range tokens {
		if len(token) == len("<0x00>") && strings.HasPrefix(token, "<0x") && token[5] == '>' {
			if b, err := strconv.ParseUint(token[3:5], 16, 8); err == nil {
				run = append(run, byte(b))
				continue
			}
		}
		flush()
		out = append(out, token)
	}
	flush()
	return out
}
