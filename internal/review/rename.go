package review

import (
	"bytes"
	"cmp"
	"hash/crc32"
	"slices"

	"github.com/lingo/lingo/params"
)

// These are git's defaults: half of the text in common, among 1,000 files a side.
const (
	minSimilarity = 0.5
	maxCandidates = 1000 * 1000
)

// matchRenames pairs experiments that are gone with new ones: first those with
// the same resolved Params, with or without their name, then those with similar
// text. The rest stand alone.
func matchRenames(gone, fresh []*version) []pair {
	byName := func(a, b *version) int { return cmp.Compare(a.name, b.name) }
	slices.SortFunc(gone, byName)
	slices.SortFunc(fresh, byName)
	var pairs []pair
	paired := map[*version]bool{}
	accept := func(candidates []pair) {
		for _, p := range candidates {
			if !paired[p.old] && !paired[p.new] {
				pairs, paired[p.old], paired[p.new] = append(pairs, p), true, true
			}
		}
		isPaired := func(v *version) bool { return paired[v] }
		gone, fresh = slices.DeleteFunc(gone, isPaired), slices.DeleteFunc(fresh, isPaired)
	}
	// A file that moves may go on naming the same data, or keep its spelling.
	for _, key := range []func(*version) string{
		func(v *version) string { return params.Format(canonical(v.seenFrom("."))) },
		func(v *version) string { return params.Format(canonical(v.Experiment)) },
		func(v *version) string { return nameless(canonical(v.seenFrom("."))) },
		func(v *version) string { return nameless(canonical(v.Experiment)) },
	} {
		if len(gone) > 0 && len(fresh) > 0 {
			accept(equalPairs(gone, fresh, key))
		}
	}
	if len(gone)*len(fresh) <= maxCandidates {
		accept(similarPairs(gone, fresh))
	}
	for _, v := range gone {
		pairs = append(pairs, pair{old: v})
	}
	for _, v := range fresh {
		pairs = append(pairs, pair{new: v})
	}
	return pairs
}

func nameless(root *params.Params) string {
	_ = root.Set("name", params.String("experiment"), params.Origin{}) // a root without one stays as it is
	return params.Format(root)
}

func equalPairs(gone, fresh []*version, keyOf func(*version) string) (pairs []pair) {
	waiting := map[string][]*version{}
	for _, v := range gone {
		if v.err == nil {
			key := keyOf(v)
			waiting[key] = append(waiting[key], v)
		}
	}
	for _, v := range fresh {
		if v.err == nil {
			if key := keyOf(v); len(waiting[key]) > 0 {
				pairs, waiting[key] = append(pairs, pair{waiting[key][0], v}), waiting[key][1:]
			}
		}
	}
	return pairs
}

// similarPairs returns the most similar first.
func similarPairs(gone, fresh []*version) []pair {
	type candidate struct {
		pair
		score float64
	}
	var candidates []candidate
	texts := make([][]line, len(fresh))
	for i, v := range fresh {
		texts[i] = sortedLines(v)
	}
	for _, old := range gone {
		text := sortedLines(old)
		for i, v := range fresh {
			if score := similarity(text, texts[i]); score >= minSimilarity {
				candidates = append(candidates, candidate{pair{old, v}, score})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	pairs := make([]pair, len(candidates))
	for i, c := range candidates {
		pairs[i] = c.pair
	}
	return pairs
}

type line struct {
	hash uint32
	size int
}

func sortedLines(v *version) (lines []line) {
	text, _ := v.side.read(v.name) // what cannot be read is like nothing else
	for l := range bytes.Lines(unixLines(text)) {
		lines = append(lines, line{crc32.ChecksumIEEE(l), len(l)})
	}
	slices.SortFunc(lines, func(a, b line) int { return cmp.Compare(a.hash, b.hash) })
	return lines
}

// similarity is the share of the larger text's bytes that are in lines of both.
func similarity(a, b []line) float64 {
	var common, onlyA, onlyB int
	for len(a)+len(b) > 0 {
		switch {
		case len(b) == 0 || len(a) > 0 && a[0].hash < b[0].hash:
			onlyA, a = onlyA+a[0].size, a[1:]
		case len(a) == 0 || b[0].hash < a[0].hash:
			onlyB, b = onlyB+b[0].size, b[1:]
		default:
			common, a, b = common+a[0].size, a[1:], b[1:]
		}
	}
	return float64(common) / float64(max(common+max(onlyA, onlyB), 1))
}
