package text

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// naiveBPE counts every pair anew for each merge. It keeps a token as the rune
// of its id, so that the strings package does the merging.
func naiveBPE(text string, limit int) (merges []pair, ids []int32) {
	var words []string
	for _, chunk := range regexp.MustCompile(`\n| *(?:[\pL\pM]+|\pN+|[^ \n\pL\pM\pN]+)| +`).FindAllString(text, -1) {
		words = append(words, string(appendBytes(nil, []byte(chunk))))
	}
	for len(merges) < limit {
		count, best := map[pair]int{}, pair{}
		for _, word := range words {
			for runes := []rune(word); len(runes) > 1; runes = runes[1:] {
				count[pair(runes)]++
			}
		}
		for p, n := range count {
			if n > count[best] || n == count[best] && slices.Compare(p[:], best[:]) < 0 {
				best = p
			}
		}
		if count[best] < 2 {
			break
		}
		for i, word := range words {
			words[i] = strings.ReplaceAll(word, string(best[:]), string(rune(numBytes+len(merges))))
		}
		merges = append(merges, best)
	}
	return merges, []rune(strings.Join(words, ""))
}

func randomText(random *rand.Rand, alphabet string, length int) string {
	letters := []rune(alphabet)
	text := make([]rune, length)
	for i := range text {
		text[i] = letters[random.IntN(len(letters))]
	}
	return string(text)
}

func TestBPEAgreesWithANaiveOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		text, limit := randomText(random, "aaaabbé世1.\t  \n", random.IntN(1000))+"\n", random.IntN(120)
		merges, ids := naiveBPE(text, limit)
		v := learned(t, &BPETokenizer{VocabSize: numBytes + limit}, text)
		if !slices.Equal(v.merges, merges) {
			t.Fatalf("%q: got the merges %v, want %v", text, v.merges, merges)
		}
		if got := encode(t, v, text); !slices.Equal(got, ids) {
			t.Fatalf("%q: got the ids %v, want %v", text, got, ids)
		}
	}
}

func TestBPERoundTripsAnyText(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	runs := strings.Repeat("a", 500) + strings.Repeat(" ", 500) + strings.Repeat("世", 500)
	v := learned(t, &BPETokenizer{VocabSize: 400}, runs+randomText(random, "abé世 \n", 5000))
	for range 100 {
		text := randomText(random, "abcé世😀\u0301\ufffd\x007\t  \n", random.IntN(200)) + runs
		ids := encode(t, v, text)
		if got := decoded(v, "", ids); got != text || len(ids) > len(text)/4 {
			t.Fatalf("%q came back as %q, in %d ids", text, got, len(ids))
		}
	}
}
