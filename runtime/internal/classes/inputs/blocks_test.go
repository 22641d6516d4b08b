package inputs

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/feed"
	"github.com/lingo/lingo/runtime/internal/data/idx"
)

// holdNothing makes every file count as too large for memory.
func holdNothing(t *testing.T) {
	t.Helper()
	was := heldBytes
	heldBytes = 0
	t.Cleanup(func() { heldBytes = was })
}

func TestLargeFilesGiveTheSamplesThatSmallOnesDo(t *testing.T) {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	if _, err := w.Write(idx.Encode(numbered(10, 51, 255), 1, 3)); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	columns, _ := os.ReadFile(byteArray(t, "4, 2", 1, 3, 5, 7, 2, 4, 6, 8).Name)
	pictures := album(t, "a/1.png", "a/2.png", "b/3.png")
	half := config{"portion": params.NewList(params.Float(0.25), params.Float(1))}
	for name, c := range map[string][2]input.Input{
		"IDX":     {build(t, nil), build(t, config{"num_batcher_threads": params.Int(3)})},
		"gzip":    {build(t, nil), build(t, config{"images": write(t, "x.gz", compressed.Bytes())})},
		"images":  {imageFolder(t, pictures, nil), imageFolder(t, pictures, nil)},
		"npy":     {arrays(t, half), arrays(t, half)},
		"Fortran": {arrays(t, nil), arrays(t, config{"features": write(t, "x.npy", bytes.Replace(columns, []byte("False"), []byte("True "), 1))})},
	} {
		t.Run(name, func(t *testing.T) {
			pass := input.Pass{Training: true, Seed: 7}
			want := spellPass(t, c[0], pass, feed.Shard{})
			holdNothing(t)
			if got := spellPass(t, c[1], pass, feed.Shard{}); len(want) == 0 || !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestALargeFileThatChangesIsNamed(t *testing.T) {
	holdNothing(t)
	features := byteArray(t, "4, 2", 1, 2, 3, 4, 5, 6, 7, 8)
	source, err := arrays(t, config{"features": features}).Open(input.Limits{NumClasses: 5})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = source.Close() })
	if err := os.Truncate(features.Name, 10); err != nil || source.Start(input.Pass{}) != nil {
		t.Fatal(err)
	}
	if err := source.Read(new(input.Batch)); !strings.Contains(fmt.Sprint(err), "array.npy has changed") {
		t.Errorf("got %v", err)
	}
}
