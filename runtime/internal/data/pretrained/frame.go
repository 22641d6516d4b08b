package pretrained

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// A frame is what a post-processor puts around one text, or a pair.
type frame []slot

// A slot holds a special token, or else a text.
type slot struct {
	id     int32 // or noID
	text   int   // 0 or 1
	typeID int32
}

func tokenSlot(id, typeID int32) slot { return slot{id: id, typeID: typeID} }

func textSlot(text int, typeID int32) slot { return slot{noID, text, typeID} }

func (t *Tokenizer) frame(texts int) frame {
	if texts == 1 {
		return t.single
	}
	return t.pair
}

// Frame puts the special tokens that the model expects around the ids of a text, or of
// a pair. It also returns each token's type, which tells a model such as BERT the two apart.
func (t *Tokenizer) Frame(texts ...[]int32) (ids, types []int32) {
	for _, s := range t.frame(len(texts)) {
		part := []int32{s.id}
		if s.id == noID {
			part = texts[s.text]
		}
		ids = append(ids, part...)
		for range part {
			types = append(types, s.typeID)
		}
	}
	return ids, types
}

// Margins returns how many special tokens [Tokenizer.Frame] puts before the first of so many texts, and how many in all.
func (t *Tokenizer) Margins(texts int) (before, all int) {
	f := t.frame(texts)
	return slices.IndexFunc(f, func(s slot) bool { return s.id == noID }), len(f) - texts
}

type postProcessorSpec struct {
	Type          string            `json:"type"`
	Processors    []jsontext.Value  `json:"processors"`
	Cls           [2]jsontext.Value `json:"cls"`
	Sep           [2]jsontext.Value `json:"sep"`
	Single        []templateItem    `json:"single"`
	Pair          []templateItem    `json:"pair"`
	SpecialTokens map[string]struct {
		ID     string   `json:"id"`
		IDs    []int32  `json:"ids"`
		Tokens []string `json:"tokens"`
	} `json:"special_tokens"`

	// These change only offsets.
	TrimOffsets    bool `json:"trim_offsets"`
	AddPrefixSpace bool `json:"add_prefix_space"`
	UseRegex       bool `json:"use_regex"`
}

// A templateItem has the one key "Sequence" or "SpecialToken".
type templateItem map[string]struct {
	ID     string `json:"id"`
	TypeID int32  `json:"type_id"`
}

func (t *Tokenizer) parsePostProcessor(content jsontext.Value) error {
	frames, err := parseFrames(content)
	switch {
	case err != nil:
		return err
	case len(frames) == 0:
		frames = []frame{{textSlot(0, 0)}, {textSlot(0, 0), textSlot(1, 1)}}
	case len(frames) > 2:
		return errors.New("a Sequence in which several add special tokens is not implemented")
	}
	for i, f := range frames {
		var texts []int
		for _, s := range f {
			if s.id == noID {
				texts = append(texts, s.text)
			} else if s.id < 0 || int(s.id) >= t.Len() {
				return fmt.Errorf("adds the id %d, which no token has", s.id)
			}
		}
		if slices.Sort(texts); !slices.Equal(texts, []int{0, 1}[:i+1]) {
			return errors.New("a template that does not have each text once is not implemented")
		}
	}
	t.single, t.pair = frames[0], frames[1]
	return nil
}

// parseFrames returns those for one text and for a pair, of each processor that adds tokens.
func parseFrames(content jsontext.Value) ([]frame, error) {
	var s postProcessorSpec
	kind, err := stageOf(content, &s, "BertProcessing", "ByteLevel", "RobertaProcessing", "Sequence", "TemplateProcessing")
	if err != nil {
		return nil, err
	}
	switch kind {
	case "Sequence":
		all, err := parseAll(s.Processors, parseFrames)
		return slices.Concat(all...), err
	case "TemplateProcessing":
		single, errSingle := s.template(s.Single)
		pair, errPair := s.template(s.Pair)
		return []frame{single, pair}, errors.Join(errSingle, errPair)
	case "BertProcessing", "RobertaProcessing":
		var cls, sep uint32
		if unmarshal(s.Cls[1], &cls) != nil || unmarshal(s.Sep[1], &sep) != nil {
			return nil, errors.New("lacks the id of cls or sep")
		}
		single := frame{tokenSlot(int32(cls), 0), textSlot(0, 0), tokenSlot(int32(sep), 0)}
		second := frame{textSlot(1, 1), tokenSlot(int32(sep), 1)}
		if kind == "RobertaProcessing" {
			second = frame{single[2], textSlot(1, 0), single[2]}
		}
		return []frame{single, slices.Concat(single, second)}, nil
	}
	return nil, nil
}

func (s *postProcessorSpec) template(items []templateItem) (f frame, _ error) {
	for _, item := range items {
		if text, ok := item["Sequence"]; ok {
			f = append(f, textSlot(slices.Index([]string{"A", "B"}, text.ID), text.TypeID))
			continue
		}
		token := item["SpecialToken"]
		special, ok := s.SpecialTokens[token.ID]
		if !ok {
			return nil, fmt.Errorf("its template has %q, which its special_tokens lack", token.ID)
		}
		for _, id := range special.IDs {
			f = append(f, tokenSlot(id, token.TypeID))
		}
	}
	return f, nil
}
