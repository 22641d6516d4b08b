package model

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/internal/tinyrun"
	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
)

// Generated is an input that is not file-based. It is never opened.
type Generated struct {
	input.Base `doc:"An input for tests."`
	input.Input
}

func (g *Generated) InputBase() *input.Base { return &g.Base }

func (g *Generated) Suits(l input.Limits) error { return g.Base.Suits(l) }

func init() { registry.Register(Generated{}) }

func TestEvalTable(t *testing.T) {
	tinyrun.Enter(t)
	const n, s, flush = "input.test.num_samples", "eval.samples_per_summary", "input.test.flush_every_n"
	type values = map[string]params.Value
	whole := values{s: params.Int(50), flush: params.Int(50)}
	for _, tt := range []struct {
		name   string
		sets   []string
		counts bool
		want   values // all that the rule changes
	}{
		{"N = 0, S = 0", nil, true, values{n: params.Int(37), s: params.Int(37), flush: params.Int(37)}},
		{"N = 0, S > 0", []string{s + "=10"}, false, values{}},
		{"N > 0, S = 0", []string{n + "=50"}, false, whole},
		{"S > N", []string{n + "=50", s + "=51"}, false, whole},
		{"S = N", []string{n + "=50", s + "=50"}, false, values{flush: params.Int(50)}},
		{"S < N", []string{n + "=50", s + "=49"}, false, values{}},
		{"not file-based", []string{"input.test=Generated(num_samples = 50)"}, false, values{s: params.Int(50)}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			p, counted := open(t, "tiny.star", tt.sets...).Params, false
			derived, err := deriveEval(p, Split{Name: "test"}, func() (int, error) {
				counted = true
				return 37, nil
			})
			must(t, err)
			got := values{}
			for _, c := range params.Diff(p, derived) {
				got[c.Path.String()] = c.New
				if c.Origin.Rule != EvalRule {
					t.Errorf("%s was set by %s, want the rule", c.Path, c.Origin)
				}
			}
			if diff := cmp.Diff(tt.want, got); diff != "" || counted != tt.counts {
				t.Errorf("counted: %v, want %v\n%s", counted, tt.counts, diff)
			}
		})
	}

	t.Run("N = 0, S = 0, endless", func(t *testing.T) {
		_, err := deriveEval(open(t, "tiny.star").Params, Split{Name: "test"}, func() (int, error) { return endless, nil })
		if e, ok := errors.AsType[*params.Error](err); !ok || e.Path != n || !strings.Contains(e.Msg, s) {
			t.Errorf("got error %v, want one that names both params", err)
		}
	})
}
