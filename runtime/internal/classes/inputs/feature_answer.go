package inputs

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/pretrained"
	"github.com/lingo/lingo/runtime/internal/data/rows"
	"github.com/lingo/lingo/runtime/internal/data/text"
)

// The roles in a conversation.
const (
	userRole      = "user"
	assistantRole = "assistant"
)

// hasAnswers reports whether only a part of the text is for a language model to learn.
func (f *TextFeature) hasAnswers() bool { return f.Prompt != "" || f.Chat }

// suitsAnswers refuses what cannot go with answers.
func (f *TextFeature) suitsAnswers(limits input.Limits) error {
	field := "prompt"
	if f.Chat {
		field = "chat"
	}
	switch _, published := f.Tokenizer.(*text.PretrainedTokenizer); {
	case !f.hasAnswers():
	case !limits.NextTokens:
		return f.Errorf(field, "has no effect, since only a LanguageModel, or a task that holds one, learns answers; remove it")
	case f.tagged || f.TokenTypes || f.MaskToken:
		return f.Errorf(field, "cannot be used with token_types, mask_token or a class for each word")
	case f.Chat && !published:
		return f.Errorf(field, "needs a PretrainedTokenizer, which has the chat template")
	}
	return nil
}

// answerEncoding is [TextFeature.encoding] for a text that has answers.
func (f *TextFeature) answerEncoding(row rows.Row, cell rows.Value) (e encoding, err error) {
	tokenize := f.completionTokens
	if f.Chat {
		tokenize = f.chatTokens
	}
	ids, answer, err := tokenize(row, cell)
	if err != nil {
		return e, err
	}
	for len(ids) > 0 && !answer[len(ids)-1] { // Nothing that counts depends on what follows the last answer.
		ids = ids[:len(ids)-1]
	}
	if len(ids) < 2 {
		return e, errors.New("has no answer to learn; mend or drop the row in a transform")
	}
	e.ids, e.next = truncated(f, ids[:len(ids)-1]), truncated(f, ids[1:])
	e.truncated, e.weights = len(e.ids) < len(ids)-1, make([]int, len(e.ids))
	for i := range e.weights {
		if answer[i+1] {
			e.weights[i] = 1
		}
	}
	return e, nil
}

// completionTokens tokenizes the prompt and the answer as one text, which it begins as
// generation does. A token that has some of both belongs to the answer.
func (f *TextFeature) completionTokens(row rows.Row, cell rows.Value) (ids []int32, answer []bool, err error) {
	v := f.Tokenizer.Vocabulary()
	prompt, err := cellOf(row, f.Prompt)
	if err != nil {
		return nil, nil, fmt.Errorf("needs its prompt: %w", err)
	}
	asked, errAsked := textOf(prompt)
	given, errGiven := textOf(cell)
	if errAsked != nil {
		return nil, nil, fmt.Errorf("its prompt, the column %q: %w", f.Prompt, errAsked)
	} else if errGiven != nil {
		return nil, nil, errGiven
	}
	_, both, shared, err := joinTokens(v, asked, given)
	if err != nil {
		return nil, nil, err
	}
	framed, _ := v.Frame(both)
	before, _ := v.Margins(1)
	start := framed[:before]
	if v.Pretrained() == nil || before+shared == 0 {
		start = []int32{v.StartOfLine()}
	}
	ids = slices.Concat(start, both)
	if end := v.EndOfLine(); len(both) == shared || both[len(both)-1] != end {
		ids = append(ids, end)
	}
	answer = make([]bool, len(start)+shared, len(ids))
	return ids, append(answer, slices.Repeat([]bool{true}, len(ids)-len(answer))...), nil
}

// joinTokens returns the tokens of a prompt, those of it and its answer, and how many both begin with.
func joinTokens(v *text.Vocabulary, prompt, answer string) (alone, both []int32, shared int, err error) {
	alone, errAlone := v.Append(nil, []byte(prompt))
	both, errBoth := v.Append(nil, []byte(prompt+answer))
	for shared < min(len(alone), len(both)) && alone[shared] == both[shared] {
		shared++
	}
	return alone, both, shared, errors.Join(errAlone, errBoth)
}

// restOfPrompt returns the end of a row's prompt that completionTokens gives to the answer.
func (f *TextFeature) restOfPrompt(row rows.Row, answer string) (string, error) {
	cell, _ := cellOf(row, f.Prompt) // completionTokens reports a fault
	prompt, _ := textOf(cell)
	v := f.Tokenizer.Vocabulary()
	alone, _, shared, err := joinTokens(v, prompt, answer)
	return v.Decode(alone[shared:]), err
}

// ownMessages reads the feature's own cell, which beside a prompt may be the text of the answer.
func (f *TextFeature) ownMessages(cell rows.Value) ([]pretrained.Message, error) {
	if f.Prompt != "" {
		return messagesOf(cell, assistantRole)
	}
	return messagesOf(cell, "")
}

// lastAnswer returns the last message of the assistant in a cell, as it is stored.
func (f *TextFeature) lastAnswer(cell rows.Value) (answer string, err error) {
	messages, err := f.ownMessages(cell)
	for _, m := range messages {
		if m.Role == assistantRole {
			answer = m.Content
		}
	}
	return answer, err
}

// chatTokens counts every answer of the cell, and none of the prompt.
func (f *TextFeature) chatTokens(row rows.Row, cell rows.Value) (ids []int32, answer []bool, err error) {
	var asked []pretrained.Message
	if f.Prompt != "" {
		prompt, err := cellOf(row, f.Prompt)
		if err == nil {
			asked, err = messagesOf(prompt, userRole)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("its prompt, the column %q: %w", f.Prompt, err)
		}
	}
	given, err := f.ownMessages(cell)
	if err != nil {
		return nil, nil, err
	}
	tokenizer := f.Tokenizer.Vocabulary().Pretrained()
	if ids, answer, err = tokenizer.EncodeAnswers(slices.Concat(asked, given)); err != nil {
		return nil, nil, err
	}
	for _, m := range asked { // Its answers are the first stretches of tokens that count.
		for i := slices.Index(answer, true); m.Role == assistantRole && i >= 0 && i < len(answer) && answer[i]; i++ {
			answer[i] = false
		}
	}
	return ids, answer, nil
}

// messagesOf reads a list of messages. Text is a message of that role, or without one, the list as JSON.
func messagesOf(cell rows.Value, role string) (messages []pretrained.Message, err error) {
	const want = `want a list of messages, each like {"role": "user", "content": "Hello"}`
	if cell.Kind == rows.Text && role == "" {
		d := json.NewDecoder(strings.NewReader(cell.Text))
		d.DisallowUnknownFields()
		if d.Decode(&messages) != nil || d.More() || slices.ContainsFunc(messages, func(m pretrained.Message) bool { return m.Role == "" }) {
			return nil, fmt.Errorf("got %s, %s", cell.Describe(), want)
		}
		return messages, nil
	}
	if cell.Kind != rows.List && role != "" {
		content, err := textOf(cell)
		return []pretrained.Message{{Role: role, Content: content}}, err
	}
	if cell.Kind != rows.List {
		return nil, fmt.Errorf("got %s, %s", cell.Describe(), want)
	}
	for i, item := range cell.Items {
		speaker, _ := item.Get("role")
		content, _ := item.Get("content")
		if speaker.Kind != rows.Text || content.Kind != rows.Text {
			return nil, fmt.Errorf("message %d has %s as its role and %s as its content, %s", i+1, speaker.Describe(), content.Describe(), want)
		}
		for j, key := range item.Keys {
			if other := item.Items[j]; key != "role" && key != "content" && (other.String() != "" || len(other.Items) > 0) {
				return nil, fmt.Errorf("message %d has %q, which the chat template would not get; keep only role and content, in a transform", i+1, key)
			}
		}
		messages = append(messages, pretrained.Message{Role: speaker.Text, Content: content.Text})
	}
	return messages, nil
}

// answerContents is [TextFeature.contents] for a text that has answers: the prompt and the answer, as one.
func (f *TextFeature) answerContents(row rows.Row, cell rows.Value) []string {
	prompt, _ := row.Get(f.Prompt) // Encoding reports a fault.
	return []string{strings.Join(append(prompt.Leaves(), cell.Leaves()...), "")}
}
