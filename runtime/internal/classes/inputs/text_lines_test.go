package inputs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/input"
)

func buckets(bounds, limits params.Value) config {
	return config{"bucket_upper_bound": bounds, "bucket_batch_limit": limits}
}

func lines(content string) textCase {
	return textCase{class: "TextLines", content: content, values: buckets(ints(3, 6), ints(3, 2))}
}

func labelled(content string, names ...params.Value) textCase {
	c := lines(content)
	c.numClasses = 2
	if names != nil {
		c.values["classes"] = params.NewList(names...)
	}
	return c
}

const yes, no = params.String("yes"), params.String("no")

// counting returns the numbers from one to below another, a line each.
func counting(from, to int) string {
	var text strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintln(&text, i)
	}
	return text.String()
}

func texts(batches []textBatch) (all []string) {
	for _, b := range batches {
		for _, r := range b.Rows {
			all = append(all, strings.TrimSpace(r.Inputs))
		}
	}
	return all
}

func TestLinesAreBucketedByLengthWithTheLineEnd(t *testing.T) {
	s := lines("a\nbcd\n\n \t\ntoo long\nef\nghijk\nsixsix\nlmn").open(t)
	got, skipped := readPass(t, s, input.Pass{})
	want := []textBatch{
		{6, []row{{Inputs: "\nbcd", Labels: "bcd\n"}, {Inputs: "\nghijk", Labels: "ghijk\n"}}},
		{3, []row{{Inputs: "\na", Labels: "a\n"}, {Inputs: "\nef", Labels: "ef\n"}}},
		{6, []row{{Inputs: "\nlmn", Labels: "lmn\n"}}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if size := s.Size(); skipped != 2 || size.Samples != 7 || size.Batches != 3 {
		t.Errorf("got %d skipped and %+v, want 2 of 7 samples, and 3 batches", skipped, size)
	}

	got, skipped = readPass(t, s, input.Pass{Limit: 4})
	if want := []string{"a", "ef", "bcd"}; skipped != 1 || !slices.Equal(texts(got), want) {
		t.Errorf("with a limit: got %q and %d skipped, want %q and 1", texts(got), skipped, want)
	}
}

func TestLabelledLines(t *testing.T) {
	want := []textBatch{{3, []row{{Inputs: "abc", Class: 1}, {Inputs: "d\te", Class: 0}}}}
	for _, c := range []textCase{labelled("1\tabc\n\n0 \td\te\n"), labelled("yes\tabc\nno\td\te\n", no, yes)} {
		got, _ := readPass(t, c.open(t), input.Pass{})
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q:\n%s", c.content, diff)
		}
	}
}

func TestFlushesInMidEpoch(t *testing.T) {
	s := lines("a\nbcd\nef\ng\n").with(config{"flush_every_n": params.Int(2)}).open(t)
	batches, _ := readPass(t, s, input.Pass{})
	if got, want := texts(batches), []string{"a", "bcd", "ef", "g"}; len(batches) != 3 || !slices.Equal(got, want) {
		t.Errorf("got %q in %d batches, want %q in 3", got, len(batches), want)
	}
	if got := s.Size().Batches; got != 0 {
		t.Errorf("got %d batches an epoch, want 0, as the order decides it", got)
	}
}

// shards writes the numbers below n to several files, and returns their glob.
func shards(t *testing.T, n, parts int) config {
	t.Helper()
	folder := t.TempDir()
	for i := range parts {
		must(t, os.WriteFile(filepath.Join(folder, fmt.Sprint("part-", i)), []byte(counting(n*i/parts, n*(i+1)/parts)), 0o666))
	}
	return config{"file_pattern": params.NewList(params.File{Name: filepath.Join(folder, "part-*")})}
}

func TestEachEpochGivesEveryLineOnceWhateverTheThreads(t *testing.T) {
	const n = 3*chunkLines + 7
	all := slices.Sorted(strings.FieldsSeq(counting(0, n)))
	for _, bufferSize := range []params.Int{1, 50, 2 * n} {
		c := lines("").with(shards(t, n, 7)).with(config{"file_buffer_size": bufferSize})
		one, many := c.open(t), c.with(config{"num_batcher_threads": params.Int(5)}).open(t)
		orders := map[string]bool{}
		passes := []input.Pass{{}, {Training: true}, {Training: true, Epoch: 1}, {Training: true, Seed: 1}}
		for _, pass := range passes {
			// An abandoned pass leaves no trace.
			must(t, many.Start(input.Pass{Training: true, Seed: 9}))
			must(t, many.Read(new(input.Batch)))

			want, _ := readPass(t, one, pass)
			got, _ := readPass(t, many, pass)
			if !slices.Equal(texts(got), texts(want)) {
				t.Errorf("buffer %d, %+v: the threads change the order", bufferSize, pass)
			}
			if !slices.Equal(slices.Sorted(slices.Values(texts(got))), all) || len(got) != one.Size().Batches {
				t.Errorf("buffer %d, %+v: got %d lines in %d batches, want each once, in %d", bufferSize, pass, len(texts(got)), len(got), one.Size().Batches)
			}
			orders[fmt.Sprint(texts(got))] = true
		}
		if len(orders) != len(passes) {
			t.Errorf("buffer %d: got %d orders from %d passes", bufferSize, len(orders), len(passes))
		}
	}
}

// Checkpoints store only a position, so the draws may never change.
func TestShuffleOfLinesIsPinned(t *testing.T) {
	s := lines("").with(shards(t, 12, 3)).with(config{"file_buffer_size": params.Int(3)}).open(t)
	batches, _ := readPass(t, s, input.Pass{Training: true, Seed: 1, Epoch: 2})
	if got, want := strings.Join(texts(batches), " "), "4 5 0 1 2 7 8 3 10 11 6 9"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLinesFingerprintFollowsTheText(t *testing.T) {
	of := func(content string) string { return lines(content).open(t).Size().Fingerprint }
	if clean := of("ab\ncd\n"); clean != of("\ufeffab\r\n\r\ncd") || clean == of("abc\nd\n") {
		t.Errorf("got %s, %s and %s, want only the last to differ", clean, of("\ufeffab\r\n\r\ncd"), of("abc\nd\n"))
	}
}

func TestLinesAllocateNextToNothing(t *testing.T) {
	settings := config{"file_buffer_size": params.Int(100), "num_batcher_threads": params.Int(2)}
	for _, c := range []textCase{lines(counting(0, 9000) + strings.Repeat("too long\n", 1000)), labelled(strings.Repeat("1\tabc\n0\tdefg\n", 5000))} {
		if got := allocationsPerBatch(t, c.with(settings).open(t)); got > 0.05 {
			t.Errorf("%.10q: got %v allocations a batch", c.content, got)
		}
	}
}

func TestBadLines(t *testing.T) {
	chars := config{"tokenizer": node(t, "CharTokenizer", config{"vocab_from": files(t, "ab")})}
	for i, c := range []struct {
		textCase
		want string
	}{
		{lines("a").with(buckets(ints(4, 4), ints(1, 1))), `^bucket_upper_bound.star.*got \[4, 4\], want each bound above`},
		{lines("a").with(buckets(ints(4, 5), ints(1))), `^bucket_batch_limit.star.*got \[1\], want one limit for each`},
		{lines("far too long\n\ntoo long\n"), `^bucket_upper_bound.star.*rejects every line: the shortest, .*a.txt:3, has 9 tokens`},
		{lines("a\n\nb\n").with(config{"num_samples": params.Int(3)}), `^num_samples.star.*a.txt has 2 lines`},
		{lines(""), `^file_pattern.star.*a.txt is empty`},
		{lines("\n \n"), `^file_pattern.star.*a.txt has only blank lines`},
		{lines(counting(0, 2000) + "\xff"), `^file_pattern.star.*a.txt:2001: invalid UTF-8`},
		{lines("ab\n\nc").with(chars), `^file_pattern.star.*a.txt:3: the character 'c'`},
		{lines("a").with(config{"classes": params.NewList(yes, no)}), `^classes.star.*has no effect`},
		{labelled("0\ta\n\n1 b\n"), `a.txt:3: has no tab`},
		{labelled("0\ta\n1\t \n"), `a.txt:2: has no text`},
		{labelled("2\ta\n"), `a.txt:1: got the label 2, want .* num_classes \(2\)`},
		{labelled("-1\ta\n"), `a.txt:1: got the label -1`},
		{labelled("\ta\n"), `a.txt:1: got the label ""`},
		{labelled("yes\ta\n"), `a.txt:1: got the label "yes", want a number from 0 to 1; .* classes`},
		{labelled("no\ta\nyess\tb\n", yes, no), `a.txt:2: got the label "yess", .*yes`},
		{labelled("yes\ta\n", yes), `^classes.star.*has 1 names, want num_classes \(2\)`},
		{labelled("yes\ta\n", yes, yes), `^classes.star.*has "yes" twice`},
		{labelled("yes\ta\n", yes, params.String("no ")), `^classes.star.*got "no "`},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) { c.wantError(t, c.want) })
	}
}
