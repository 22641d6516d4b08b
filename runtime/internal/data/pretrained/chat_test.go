package pretrained

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/internal/testenv"
)

var chats = [][]Message{
	{{"user", "Hello"}},
	{{"user", " {{ 1 + 1 }} <b> \"é\" it's\n"}, {"assistant", "\u00a0你好 & so\\on \n"}},
	{{"system", "Be brief."}, {"user", "Yes"}, {"assistant", "Yes"}, {"user", "Why?"}, {"assistant", "<think>\nHm.\n</think>\n\nBecause."}},
}

func withTemplate(t *Tokenizer, source string) *Tokenizer {
	other := *t
	if source != "" {
		other.chat = newChatTemplate(source, t.chat.roles)
	}
	return &other
}

func TestAnswersAreWhatTheAssistantGenerates(t *testing.T) {
	base := load(t, testenv.Published(t, smolLM))
	const last = "<think>\nHm.\n</think>\n\nBecause."
	for name, want := range map[string][]string{
		"":               {"Yes<|im_end|>", last + "<|im_end|>"},
		"blocks.jinja":   {"Yes <|im_end|>", last + " <|im_end|>"},
		"moved.jinja":    {" Yes<|im_end|>", " " + last + "<|im_end|>"},
		"thinking.jinja": {"Yes<|im_end|>", last + "<|im_end|>"},
	} {
		source, _ := os.ReadFile("testdata/" + name) // none leaves the model's own
		tokenizer := withTemplate(base, string(source))
		ids, answer, err := tokenizer.EncodeAnswers(chats[2])
		if err != nil || !slices.Equal(ids, must(tokenizer.EncodeChat(chats[2], false))) {
			t.Fatalf("%s: got %v and the error %v", name, ids, err)
		}
		var got []string
		for i, id := range ids {
			if answer[i] && !answer[i-1] {
				got = append(got, "")
			}
			if answer[i] {
				got[len(got)-1] += tokenizer.join([]int32{id})
			}
		}
		if end := tokenizer.tokens[must(tokenizer.EndOfTurn())]; !slices.Equal(got, want) || end != "<|im_end|>" {
			t.Errorf("%s: got the answers %q and the end %s, want %q", name, got, end, want)
		}
	}
}

func TestAFaultyTemplateIsAnError(t *testing.T) {
	base := must(Parse(tiny("")))
	for source, want := range map[string]string{
		"":                                     "has no chat template",
		"{% if %}":                             "chat template: ",
		"{{ raise_exception('No system.') }}":  "No system.",
		"{{ messages | unheard_of }}":          "unheard_of",
		"{{ messages[0].content }}":            "does not write message 2",
		"{{ messages[-1].content }} and so on": "not with a special token",

		"{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}":                                           "calls itself without end",
		"{% macro f() %}{{ caller(caller) }}{% endmacro %}{% call(g) f() %}{{ g(g) }}{% endcall %}": "calls itself without end",
	} {
		if _, _, err := withTemplate(base, source).EncodeAnswers(chats[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got the error %v, want %q", source, err, want)
		}
	}
}

func TestAMacroMayRecurseAndKeepsItsSpace(t *testing.T) {
	const source = "{%- macro f(n) -%}\n  {{ n % 10 }}{% if n %}{{ f(n - 1) }}{% endif %}{% endmacro %}{% macro g() %}\n !{% endmacro %}{{ f(49) }}{{ g() }}"
	got, err := withTemplate(must(Parse(tiny(""))), source).RenderChat(nil, false)
	if want := strings.Repeat("9876543210", 5) + " !"; err != nil || got != want {
		t.Errorf("got %q and the error %v, want %q", got, err, want)
	}
}
