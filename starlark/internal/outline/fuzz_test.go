package outline

import "testing"

func FuzzParse(f *testing.F) {
	f.Add("load('a.star', b = 'c')\ndef f(x, *y): # note\n    for a, b in [lambda z: r'''é''' for x in {1: (2.5,\n")
	f.Fuzz(func(t *testing.T, text string) {
		file := Parse(text)
		for i, token := range file.Tokens {
			if token.Parent >= i || token.Kind != Newline && text[token.Start:token.End()] != token.Text {
				t.Errorf("token %d is %+v", i, token)
			}
			if token.Kind == String {
				if inside, start, _ := token.Inside(); text[start:start+len(inside)] != inside {
					t.Errorf("%+v has %q at %d", token, inside, start)
				}
			}
		}
	})
}
