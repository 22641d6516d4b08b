package feed

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lingo/lingo/runtime/input"
)

// script is an input of unknown size. Each character is a sample and a batch of
// its own, but for '-', which is skipped, and '!', which cannot be read.
type script struct {
	input.Base
	text    string
	endless bool

	unread string
	passes []input.Pass
	closed bool
}

var errUnreadable = errors.New("unreadable")

func (s *script) Layouts(input.Limits) [][]input.Feature {
	return [][]input.Feature{{{Name: input.Inputs, Shape: []int{1}}}}
}
func (s *script) Open(input.Limits) (input.Source, error) { return s, nil }
func (s *script) Size() input.Size                        { return input.Size{Endless: s.endless} }
func (s *script) Close() error                            { s.closed = true; return nil }

func (s *script) Start(pass input.Pass) error {
	s.passes, s.unread = append(s.passes, pass), s.text
	if pass.Limit > 0 {
		s.unread = s.text[:min(pass.Limit, len(s.text))]
	}
	return nil
}

func (s *script) Read(b *input.Batch) error {
	for ; strings.HasPrefix(s.unread, "-"); s.unread = s.unread[1:] {
		b.Skipped++
	}
	switch {
	case s.unread == "":
		return io.EOF
	case s.unread[0] == '!':
		return errUnreadable
	}
	b.Resize(s.Layouts(input.Limits{})[0], 1)
	b.Features[0].Data[0], s.unread = float32(s.unread[0]), s.unread[1:]
	return nil
}

func open(t *testing.T, in input.Input) *Feed {
	t.Helper()
	f, err := Open(in, input.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := f.Close(); err != nil {
			t.Error(err)
		}
	})
	return f
}

// take describes up to n batches.
func take(f *Feed, n int) ([]string, error) {
	var got []string
	for range n {
		b, err := f.Next()
		if err != nil {
			return got, err
		}
		got = append(got, fmt.Sprintf("%c at %v, skipped %d, next %v", rune(b.Features[0].Data[0]), b.Position, b.Skipped, b.Next()))
	}
	return got, nil
}

func TestTrainResumesFromEveryPosition(t *testing.T) {
	want := []string{
		"a at {0 0}, skipped 1, next {0 1}",
		"b at {0 1}, skipped 0, next {0 2}",
		"c at {0 2}, skipped 3, next {1 0}",
		"a at {1 0}, skipped 1, next {1 1}",
		"b at {1 1}, skipped 0, next {1 2}",
		"c at {1 2}, skipped 3, next {2 0}",
	}
	f := open(t, &script{text: "-ab-c--"})
	for i := range want {
		f.Train(input.Position{Epoch: i / 3, Batch: i % 3})
		got, err := take(f, len(want)-i)
		if diff := cmp.Diff(want[i:], got); diff != "" || err != nil {
			t.Errorf("from batch %d: error %v, batches (-want +got):\n%s", i, err, diff)
		}
	}
}

func TestTrainPassesOnTheSeedAndEpoch(t *testing.T) {
	s := &script{Base: input.Base{RandomSeed: new(7)}, text: "a"}
	f := open(t, s)
	f.Train(input.Position{Epoch: 3})
	if _, err := take(f, 2); err != nil {
		t.Fatal(err)
	}
	f.stop()
	want := []input.Pass{{Training: true, Seed: 7, Epoch: 3}, {Training: true, Seed: 7, Epoch: 4}}
	if diff := cmp.Diff(want, s.passes[:2]); diff != "" {
		t.Errorf("passes (-want +got):\n%s", diff)
	}
}

func TestEvalEndsAndRepeats(t *testing.T) {
	f := open(t, &script{Base: input.Base{NumSamples: 5}, text: "a-bcd"})
	want := []string{"a at {0 0}, skipped 0, next {0 1}", "b at {0 1}, skipped 1, next {1 0}"}
	for range 3 {
		f.Eval(3)
		got, err := take(f, 9)
		if diff := cmp.Diff(want, got); diff != "" || !errors.Is(err, io.EOF) {
			t.Errorf("error %v, batches (-want +got):\n%s", err, diff)
		}
		if _, err := f.Next(); !errors.Is(err, io.EOF) {
			t.Errorf("got %v after the end, want io.EOF again", err)
		}
	}
}

func TestCount(t *testing.T) {
	for s, want := range map[*script]int{{text: "-ab-c--"}: 7, {text: "!", endless: true}: 0} {
		if got, err := Count(s, input.Limits{}); got != want || err != nil || !s.closed {
			t.Errorf("%q: got %d, error %v, closed %t; want %d", s.text, got, err, s.closed, want)
		}
	}
	if _, err := Count(&script{text: "ab!"}, input.Limits{}); !errors.Is(err, errUnreadable) {
		t.Errorf("got %v, want the source's error", err)
	}
}

func TestBadPasses(t *testing.T) {
	for _, test := range []struct {
		text       string
		numSamples int
		from       int
		want       string
	}{
		{"", 0, 0, "the data has no samples"},
		{"--", 0, 0, "all 2 samples were skipped"},
		{"ab-", 2, 0, "num_samples: got 2, but the data has 3 samples"},
		{"ab-", 4, 0, "num_samples: got 4, but the data has 3 samples"},
		{"ab", 0, 2, "cannot resume after batch 2 of an epoch that has 2"},
		{"ab!", 0, 0, "unreadable"},
	} {
		f := open(t, &script{Base: input.Base{NumSamples: test.numSamples}, text: test.text})
		f.Train(input.Position{Batch: test.from})
		if _, err := take(f, 9); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%q: got %v, want %q", test.text, err, test.want)
		}
	}
}

// heedless reads all of its data, whatever the limit.
type heedless struct{ *script }

func (h heedless) Open(input.Limits) (input.Source, error) { return h, nil }
func (h heedless) Start(input.Pass) error                  { return h.script.Start(input.Pass{}) }

func TestEvalRefusesToOvershoot(t *testing.T) {
	f := open(t, heedless{&script{text: "abcdefgh"}})
	f.Eval(2)
	if got, err := take(f, 9); len(got) > 2 || err == nil || !strings.Contains(err.Error(), "more than the 2 samples") {
		t.Errorf("got %q and error %v", got, err)
	}
}
