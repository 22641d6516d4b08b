package pretrained

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/ardanlabs/jinja"
)

// A Message is one turn of a chat.
type Message struct {
	Role    string // "system", "user" or "assistant"
	Content string
}

const assistant = "assistant"

// marker stands in for an answer, to see what a template puts around one.
const marker = "\U0010FFFDanswer\U0010FFFD"

// A chatTemplate is compiled when it is first used, so that a fault in it spoils nothing else.
type chatTemplate struct {
	compiled func() (*jinja.Template, error) // nil if there is none
	roles    map[string]addedToken
}

func newChatTemplate(source string, roles map[string]addedToken) chatTemplate {
	if source == "" {
		return chatTemplate{}
	}
	// Jinja reads every line end as LF, and drops the last.
	source = strings.TrimSuffix(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source), "\n")
	return chatTemplate{sync.OnceValues(func() (*jinja.Template, error) { return jinja.Compile(withDepthChecks(source)) }), roles}
}

// HasChatTemplate reports whether the model says how to write a chat.
func (t *Tokenizer) HasChatTemplate() bool { return t.chat.compiled != nil }

// RenderChat writes a chat as the model expects it. A generation prompt begins the assistant's next answer.
func (t *Tokenizer) RenderChat(messages []Message, addGenerationPrompt bool) (text string, err error) {
	if !t.HasChatTemplate() {
		return "", errors.New("the model's tokenizer has no chat template; use a model that was tuned for chat, or plain text")
	}
	defer func() {
		if fault := recover(); fault != nil { // The template is a stranger's program.
			err = fmt.Errorf("%v", fault)
		}
		if err != nil {
			err = fmt.Errorf("the model's chat template: %w", err)
		}
	}()
	template, err := t.chat.compiled()
	if err != nil {
		return "", err
	}
	list := make([]jinja.Value, len(messages))
	for i, m := range messages {
		list[i] = jinja.NewDict()
		list[i].AsDict().Set("role", jinja.NewString(m.Role))
		list[i].AsDict().Set("content", jinja.NewString(m.Content))
	}
	values := map[string]jinja.Value{
		"messages": jinja.NewList(list), "add_generation_prompt": jinja.NewBool(addGenerationPrompt), "tools": jinja.None(), "documents": jinja.None(),
		depthCheck: jinja.NewCallable(depthCheck, checkDepth),
	}
	for role, token := range t.chat.roles {
		values[role+"_token"] = jinja.NewString(token.Content)
	}
	return template.RenderValues(values)
}

// EncodeChat returns the ids of [Tokenizer.RenderChat]'s text, which has all its special tokens.
func (t *Tokenizer) EncodeChat(messages []Message, addGenerationPrompt bool) ([]int32, error) {
	text, err := t.RenderChat(messages, addGenerationPrompt)
	if err != nil {
		return nil, err
	}
	return t.Append(nil, text)
}

// EncodeAnswers returns the ids of a chat, and which of them the assistant has to generate:
// all from the end of a generation prompt to the token that ends the answer.
func (t *Tokenizer) EncodeAnswers(messages []Message) (ids []int32, answer []bool, err error) {
	text, err := t.RenderChat(messages, false)
	if err == nil {
		ids, err = t.Append(nil, text)
	}
	if err != nil {
		return nil, nil, err
	}
	answer = make([]bool, len(ids))
	for i, m := range messages {
		if m.Role != assistant {
			continue
		}
		from, to, err := t.findAnswer(messages, i, text)
		if err != nil {
			return nil, nil, err
		}
		for at, end := t.tokensWithin(text[:from], ids), t.tokensWithin(text[:to], ids); at < end; at++ {
			answer[at] = true
		}
	}
	return ids, answer, nil
}

// tokensWithin returns how many of the ids of a text lie wholly within a start of it.
func (t *Tokenizer) tokensWithin(start string, ids []int32) (n int) {
	own, _ := t.Append(nil, start) // the whole text had no error
	for n < min(len(own), len(ids)) && own[n] == ids[n] {
		n++
	}
	return n
}

// findAnswer returns where one message is in the text of a chat. Templates trim and rewrite
// content, and may write a turn differently once others follow, so it looks where a marker lands.
func (t *Tokenizer) findAnswer(messages []Message, index int, text string) (from, to int, err error) {
	marked := slices.Clone(messages)
	marked[index].Content = marker
	other, err := t.RenderChat(marked, false)
	if err != nil {
		return 0, 0, err
	}
	before, after, found := strings.Cut(other, marker)
	if !found || !strings.HasSuffix(text, after) {
		return 0, 0, fmt.Errorf("the model's chat template does not write message %d in one place, so its tokens cannot be told from the others", index+1)
	}
	_, length, err := t.endToken(after)
	if err != nil {
		return 0, 0, err
	}
	to = len(text) - len(after) + length
	if prompt, err := t.RenderChat(messages[:index], true); err == nil && strings.HasPrefix(text, prompt) {
		if history, _ := t.RenderChat(messages[:index], false); history != prompt { // Some templates have no generation prompt.
			return len(prompt), to, nil
		}
	}
	for from < min(len(before), to) && before[from] == text[from] {
		from++
	}
	return len(strings.ToValidUTF8(text[:from], "")), to, nil
}

// endToken finds the special token that what follows an answer begins with, and where that ends.
func (t *Tokenizer) endToken(after string) (id int32, end int, err error) {
	rest := strings.TrimLeftFunc(after, unicode.IsSpace)
	for special, is := range t.added.special {
		if token := t.tokens[special]; is && len(token) > end && strings.HasPrefix(rest, token) {
			id, end = special, len(token)
		}
	}
	if end == 0 {
		return 0, 0, fmt.Errorf("the model's chat template ends an answer with %.40q, and not with a special token, so the model could not learn to stop", after)
	}
	return id, len(after) - len(rest) + end, nil
}

// EndOfTurn returns the token that ends an answer in the chat template.
func (t *Tokenizer) EndOfTurn() (int32, error) {
	text, err := t.RenderChat([]Message{{"user", "?"}, {assistant, marker}}, false)
	if err != nil {
		return 0, err
	}
	_, after, _ := strings.Cut(text, marker)
	id, _, err := t.endToken(after)
	return id, err
}
