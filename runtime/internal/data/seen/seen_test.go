package seen

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func overlapWith(r *Record, from, to uint64) (o Overlap) {
	for key := from; key < to; key++ {
		r.Count(&o, key)
	}
	return o
}

func recordOf(from, to uint64) *Record {
	var r Record
	for key := from; key < to; key++ {
		r.Own.Add(key)
	}
	return &r
}

func stored(t *testing.T, r *Record) (*Record, []byte) {
	t.Helper()
	content, err := r.Marshal()
	if err == nil {
		r, err = Parse(content)
	}
	if err != nil {
		t.Fatal(err)
	}
	return r, content
}

func TestCountsAreExactWithinTheCapacity(t *testing.T) {
	grandparent, parent, child := recordOf(0, 100), recordOf(90, 200), recordOf(150, 300)
	parent.Inherit(grandparent)
	child.Inherit(parent)
	child, _ = stored(t, child)
	if got, want := overlapWith(child, 50, 1000), (Overlap{Samples: 950, Checked: 950, Trained: 250, Inherited: 100}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestALargeSetIsBoundedAndEstimates(t *testing.T) {
	const size = 5 * capacity / 2
	large := recordOf(0, size)
	if held := cap(large.Own.keys); held > 3*capacity {
		t.Errorf("it has room for %d keys", held)
	}
	heir := recordOf(size, size+10_000)
	heir.Inherit(large)
	heir, content := stored(t, heir)
	if len(content) > 7*capacity {
		t.Errorf("its file has %d bytes", len(content))
	}
	if o := overlapWith(heir, 2*size, 2*size+100_000); o.Trained > 0 {
		t.Errorf("got %+v of new samples", o)
	}
	o := overlapWith(heir, size-10_000, size+30_000)
	if math.Abs(float64(o.Checked)-16_000) > 400 || math.Abs(float64(o.Estimate())-20_000) > 600 {
		t.Errorf("got %+v, want 40%% checked, and an estimate near 20,000", o)
	}
}

func TestOrderAndRepeatsDoNotChangeTheFile(t *testing.T) {
	var shuffled Record
	for _, key := range rand.New(rand.NewPCG(1, 2)).Perm(1000) {
		shuffled.Own.Add(uint64(key / 2))
	}
	_, got := stored(t, &shuffled)
	if _, want := stored(t, recordOf(0, 500)); !bytes.Equal(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

// Run folders store keys. The first is XXH64's own test vector.
func TestKeysNeverChange(t *testing.T) {
	if got := TextKey("abc"); got != 0x44bc2cf5ad770999 {
		t.Errorf("got %#x", got)
	}
	if got, want := Cell(0x61, 0x62), TextKey("a\x00\x00\x00\x00\x00\x00\x00b\x00\x00\x00\x00\x00\x00\x00"); got != want {
		t.Errorf("got %#x, want %#x", got, want)
	}
}

func TestPassagesDependOnNeitherCutsNorSpaces(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	words := make([]string, 2000)
	for i := range words {
		words[i] = string([]byte{'a' + byte(random.IntN(26)), 'a' + byte(random.IntN(26)), 'a' + byte(random.IntN(26))})
	}
	keysOf := func(pieces ...string) (keys []uint64) {
		var p Passages
		for _, piece := range pieces {
			p.Add(piece, func(key uint64) { keys = append(keys, key) })
		}
		return keys
	}
	whole, tail := keysOf(strings.Join(words, " \n")), keysOf(words[1000:]...)
	if len(tail) < 30 || !slices.Equal(whole[len(whole)-len(tail):], tail) {
		t.Errorf("got %x for the second half, want the end of %x", tail, whole)
	}
}

func FuzzParse(f *testing.F) {
	content, _ := recordOf(0, 5).Marshal()
	f.Add(content)
	f.Fuzz(func(t *testing.T, content []byte) {
		if r, err := Parse(content); err == nil {
			again, first := stored(t, r)
			if _, second := stored(t, again); !bytes.Equal(first, second) {
				t.Errorf("got %s, and then %s", first, second)
			}
		}
	})
}
