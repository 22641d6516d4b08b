package inputs

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/feed"
)

const alphabet = "abcdefghijklmnopqrstuvwxyz\n"

func stream(content string, batchSize, seqLen int) textCase {
	return textCase{class: "TextStream", content: content, values: config{"batch_size": params.Int(batchSize), "seq_len": params.Int(seqLen)}}
}

func portion(from, to params.Float) config { return config{"portion": params.NewList(from, to)} }

var randomWindows = config{"random_windows": params.Bool(true)}

// predicted joins the labels of each row, and then the rows.
func predicted(batches []textBatch) string {
	var all strings.Builder
	for r := range batches[0].Rows {
		for _, b := range batches {
			all.WriteString(b.Rows[r].Labels)
		}
	}
	return all.String()
}

func TestStreamRowsTakeConsecutiveWindows(t *testing.T) {
	s := stream(alphabet, 3, 4).open(t)
	want := []textBatch{
		{4, []row{{"abcd", "bcde", 0, false}, {"mnop", "nopq", 0, false}, {"yz", "z\n", 0, false}}},
		{4, []row{{"efgh", "fghi", 0, true}, {"qrst", "rstu", 0, true}, {"", "", 0, true}}},
		{4, []row{{"ijkl", "jklm", 0, true}, {"uvwx", "vwxy", 0, true}, {"", "", 0, true}}},
	}
	for _, pass := range []input.Pass{{}, {Training: true, Seed: 5, Epoch: 2}} {
		got, _ := readPass(t, s, pass)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%+v:\n%s", pass, diff)
		}
	}
}

func TestStreamPredictsEveryTokenButTheFirstOnce(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		batchSize, seqLen := 1+rng.IntN(6), 1+rng.IntN(6)
		letters := make([]byte, batchSize*seqLen+rng.IntN(60))
		for i := range letters {
			letters[i] = "abc \n"[rng.IntN(5)]
		}
		content := string(letters) + "\n"
		windows := (len(content) - 2 + seqLen) / seqLen
		s := stream(content, batchSize, seqLen).with(config{"random_windows": params.Bool(rng.IntN(2) == 0)}).open(t)

		batches, _ := readPass(t, s, input.Pass{})
		if got := predicted(batches); got != content[1:] {
			t.Fatalf("%d by %d: got %q, want %q", batchSize, seqLen, got, content[1:])
		}
		if size := s.Size(); size.Samples != windows || size.Batches != len(batches) {
			t.Fatalf("got %+v, want %d windows in %d batches", size, windows, len(batches))
		}
		limit := 1 + rng.IntN(windows+2)
		batches, _ = readPass(t, s, input.Pass{Limit: limit})
		if got, want := predicted(batches), content[1:min(1+limit*seqLen, len(content))]; got != want {
			t.Fatalf("%d by %d, limit %d: got %q, want %q", batchSize, seqLen, limit, got, want)
		}
	}
}

func TestStreamJoinsFilesAndLongLines(t *testing.T) {
	long := strings.Repeat("some words ", 20_000) + "\n"
	both := params.NewList(write(t, "b.txt", []byte("no line end")), write(t, "a.txt", []byte(long)))
	batches, _ := readPass(t, stream("", 3, 1000).with(config{"file_pattern": both}).open(t), input.Pass{})
	if got, want := predicted(batches), "o line end\n"+long; got != want {
		t.Errorf("got %d bytes that begin %.20q, want %d that begin %.20q", len(got), got, len(want), want)
	}
}

func TestAdjacentPortionsTileTheText(t *testing.T) {
	var pieces []string
	cuts := []params.Float{0, 0.1, 1.0 / 3, 0.9, 1}
	for i := range len(cuts) - 1 {
		batches, _ := readPass(t, stream(alphabet, 1, 1).with(portion(cuts[i], cuts[i+1])).open(t), input.Pass{})
		pieces = append(pieces, batches[0].Rows[0].Inputs+predicted(batches))
	}
	if got, want := pieces, []string{"ab", "cdefghi", "jklmnopqrstuvwx", "yz\n"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRandomWindowsAreFullAndReachAllOfThePortion(t *testing.T) {
	s := stream(alphabet, 2, 4).with(randomWindows).with(portion(0.25, 0.75)).open(t)
	const text = "ghijklmnopqrst"
	seen := map[string]bool{}
	for epoch := range 50 {
		batches, _ := readPass(t, s, input.Pass{Training: true, Epoch: epoch})
		if len(batches) != 2 {
			t.Fatalf("got %d batches, want 2 for 4 windows", len(batches))
		}
		for _, b := range batches {
			for _, r := range b.Rows {
				if len(r.Inputs) != 4 || r.Continues || r.Inputs[1:] != r.Labels[:3] || !strings.Contains(text, r.Inputs[:1]+r.Labels) {
					t.Fatalf("got %+v, want a full window of %q", r, text)
				}
				seen[r.Inputs] = true
			}
		}
	}
	if want := len(text) - 4; len(seen) != want {
		t.Errorf("got %d distinct windows, want %d", len(seen), want)
	}
}

// Checkpoints store only a position, so the draws may never change.
func TestRandomWindowsArePinnedBySeedAndEpoch(t *testing.T) {
	s := stream(alphabet, 3, 4).with(randomWindows).open(t)
	var got []string
	for _, pass := range []input.Pass{{Seed: 1}, {Seed: 1, Epoch: 1}, {Seed: 2}, {Seed: 1}} {
		pass.Training = true
		batches, _ := readPass(t, s, pass)
		got = append(got, predicted(batches))
	}
	want := []string{
		"defglmnonopqhijkuvwxghijfghiwxyzmnop",
		"rstuefghqrstklmnwxyzlmnolmnoijklpqrs",
		"qrstklmnnopqjklmrstunopqlmnouvwxdefg",
		"defglmnonopqhijkuvwxghijfghiwxyzmnop",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// opened is an input whose source is at hand.
type opened struct {
	TextStream
	source input.Source
}

func (o *opened) Open(input.Limits) (input.Source, error) { return o.source, nil }

func TestRandomWindowsMayOutnumberNumSamples(t *testing.T) {
	source, err := stream(alphabet, 3, 4).with(randomWindows).tryOpen(t)
	must(t, err)
	in := &opened{source: source}
	in.NumSamples = 7
	f, err := feed.Open(in, input.Limits{})
	must(t, err)
	defer func() { must(t, f.Close()) }()
	f.Train(input.Position{})
	for i := range 6 {
		if b := next(t, f); b.Samples != 3 || b.EndsEpoch != (i%3 == 2) {
			t.Errorf("batch %d: got %d samples, and EndsEpoch %v", i, b.Samples, b.EndsEpoch)
		}
	}
}

func TestStreamFingerprintFollowsTheText(t *testing.T) {
	of := func(content string) string { return stream(content, 1, 1).open(t).Size().Fingerprint }
	if clean := of("ab\ncd\n"); clean != of("\ufeffab\r\ncd") || clean == of("ab\ncx\n") {
		t.Errorf("got %s, %s and %s, want only the last to differ", clean, of("\ufeffab\r\ncd"), of("ab\ncx\n"))
	}
}

func TestStreamLeavesNoFileBehind(t *testing.T) {
	good, short, folder := files(t, alphabet), files(t, "a"), t.TempDir()
	t.Setenv("TMPDIR", folder)
	t.Setenv("TMP", folder)
	wantEmpty := func(when string) {
		if entries, err := os.ReadDir(folder); err != nil || len(entries) > 0 {
			t.Errorf("%s: got %v, %v; want an empty folder", when, entries, err)
		}
	}
	s, err := stream("", 2, 2).with(config{"file_pattern": good}).tryOpen(t)
	must(t, err)
	if runtime.GOOS != "windows" {
		wantEmpty("while open")
	}
	must(t, s.Close())
	stream("", 2, 2).with(config{"file_pattern": short}).wantError(t, "has 2 tokens")
	wantEmpty("at the end")
}

func TestStreamAllocatesNothing(t *testing.T) {
	for _, random := range []params.Bool{false, true} {
		s := stream(strings.Repeat(alphabet, 1000), 4, 8).with(config{"random_windows": random}).open(t)
		if got := allocationsPerBatch(t, s); got > 0.01 {
			t.Errorf("random_windows = %v: got %v allocations a batch", random, got)
		}
	}
}

func TestBadStreams(t *testing.T) {
	classified := stream(alphabet, 1, 1)
	classified.numClasses = 2
	for i, c := range []struct {
		textCase
		want string
	}{
		{stream(alphabet, 3, 9), `file_pattern: .*a.txt has 27 tokens, but one batch needs more than batch_size \(3\) times seq_len \(9\)`},
		{stream(alphabet, 2, 2).with(portion(0.9, 1)), `the portion \[0.9, 1\] of .*a.txt has 3 tokens`},
		{stream(alphabet, 1, 1).with(portion(0, 0.01)), `has 0 tokens`},
		{stream(alphabet, 1, 1).with(portion(0.5, 0.5)), `^portion.star.*want a start below the end`},
		{stream(alphabet, 1, 2).with(config{"num_samples": params.Int(12)}), `^num_samples.star.*a.txt has 13 windows`},
		{stream("", 1, 1), `^file_pattern.star.*a.txt is empty`},
		{stream("good\n\nb\xffd\n", 1, 1), `^file_pattern.star.*a.txt:3: invalid UTF-8`},
		{classified, `cannot feed a Classifier; use TextLines`},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) { c.wantError(t, c.want) })
	}
}
