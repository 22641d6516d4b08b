package review

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime"
)

func setTo(path, text string) Change {
	return Change{Path: path, Param: path, Kind: params.Changed, Old: Value{text: "0"}, New: Value{text: text}, Cause: "base.star:" + path}
}

func TestSectionsHoldEachCauseOnceAndEveryEffect(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var entries []Entry
		var want, got []string
		for i := range 6 {
			e := Entry{File: fmt.Sprint(i)}
			for _, path := range random.Perm(4)[:1+random.IntN(3)] {
				c := setTo(fmt.Sprint(path), "1")
				e.Changes, want = append(e.Changes, c), append(want, e.File+c.Cause)
			}
			after := &runtime.Description{Footprint: runtime.Footprint{Parameters: random.Int64N(2)}}
			e.Effect = effect(&runtime.Description{}, after, sameVocabulary, runtime.Prospect{})
			entries, want = append(entries, e), append(want, e.File+e.Effect.words()[0])
		}
		shown := map[string]bool{}
		for _, s := range sections(entries, false) {
			for _, r := range s.rows {
				if shown[r.Cause] {
					t.Fatalf("%v is shown twice", r)
				}
				shown[r.Cause] = true
				got = append(got, each(s.names, func(file string) string { return file + r.Cause })...)
			}
			for _, o := range s.outcomes {
				got = append(got, each(o.names, func(file string) string { return file + o.figures[0] })...)
			}
		}
		slices.Sort(want)
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	r := Report{Base: "main"}
	for i := range 2000 {
		change := setTo(fmt.Sprint(i), fmt.Sprint(i, strings.Repeat("é|", 1000)))
		r.Experiments = append(r.Experiments, Entry{File: fmt.Sprint(i, "\n.star"), Status: Changed, Comparison: Comparison{Changes: []Change{change}}})
	}
	r.Experiments = append(r.Experiments, Entry{File: "last.star", Status: Broken, Error: strings.Repeat("long\n", 100_000)})
	text := r.Markdown(Layout{})
	if len(text) > 65_536 || !strings.Contains(text, "Broken: `last.star`") || !strings.HasSuffix(text, "to see it.*\n") {
		t.Errorf("got %d bytes, which end in %q", len(text), text[len(text)-100:])
	}
	for line := range strings.Lines(text) {
		if borders := strings.Count(line, "|") - strings.Count(line, `\|`); borders != 0 && borders != 5 {
			t.Fatalf("want four cells in %q", line)
		}
	}
}

func TestUnknownSizesGiveNoVerdict(t *testing.T) {
	known := &runtime.Description{Footprint: runtime.Footprint{Parameters: 1234, FLOPsPerStep: 2000, PeakBytes: 30}}
	known.Variables = []runtime.Variable{{Name: "w", Shape: []int{9, 4}}}
	unknown := &runtime.Description{Footprint: runtime.Footprint{Unknown: true}, Variables: []runtime.Variable{{Name: "w", Shape: []int{-1, 4}}}}
	e := effect(known, unknown, maybeResized, runtime.Prospect{})
	if got, want := e.words(), [...]string{"1,234 → ?", "2 kFLOP → ?", "30 B → ?", "", ""}; got != want || e.Runs != InDoubt {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNamesStayTextInMarkdown(t *testing.T) {
	const name = "<img src=x>|@team`*"
	r := Report{Base: "main", Skipped: []Skip{{"a.star", "add one to " + name}}}
	for i := range 2 * maxNamesInView {
		r.Experiments = append(r.Experiments, Entry{File: fmt.Sprint(name, i), Status: Broken, Error: "wrong"})
	}
	text := r.Markdown(Layout{})
	if outsideCode := regexp.MustCompile("`` .*? ``").ReplaceAllString(text, ""); strings.Contains(outsideCode, "<img") || strings.Contains(outsideCode, "@team") {
		t.Errorf("a name is markup in:\n%s", text)
	}
}
