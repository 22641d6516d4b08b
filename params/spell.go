package params

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// synonyms maps what other frameworks call a thing, folded, to what it may be
// called here.
var synonyms = map[string][]string{
	"lr":                 {"learning_rate"},
	"epochs":             {"max_epochs"},
	"numepochs":          {"max_epochs"},
	"steps":              {"max_steps"},
	"numsteps":           {"max_steps"},
	"bs":                 {"batch_size"},
	"seed":               {"random_seed"},
	"eps":                {"epsilon"},
	"betas":              {"beta1"},
	"wd":                 {"weight_decay"},
	"p":                  {"rate"},
	"dropout":            {"rate"},
	"act":                {"activation"},
	"outfeatures":        {"units"},
	"outputdim":          {"units", "dim"},
	"hiddensize":         {"units"},
	"embeddingdim":       {"dim"},
	"outchannels":        {"filters"},
	"kernelsize":         {"kernel", "size"},
	"poolsize":           {"size"},
	"numheads":           {"heads"},
	"nhead":              {"heads"},
	"std":                {"scale"},
	"stddev":             {"scale"},
	"kernelinitializer":  {"params_init"},
	"clipnorm":           {"clip_gradient_norm_to_value"},
	"maxgradnorm":        {"clip_gradient_norm_to_value"},
	"scheduler":          {"lr_schedule"},
	"linear":             {"Dense"},
	"maxpooling2d":       {"MaxPool"},
	"averagepooling2d":   {"AvgPool"},
	"batchnormalization": {"BatchNorm"},
	"layernormalization": {"LayerNorm"},
	"multiheadattention": {"SelfAttention"},
	"glorotuniform":      {"XavierInit"},
	"henormal":           {"KaimingInit"},
	"silu":               {"swish"},
	"swish":              {"silu"},
}

// inferredSizes are the params with which other frameworks size an input.
var inferredSizes = []string{"input_dim", "input_shape", "input_size", "in_features", "in_channels", "num_features"}

// Suggest returns the candidate that a mistaken word most likely means, or "".
// It knows slips of the hand, common abbreviations, and the names that PyTorch
// and Keras use.
func Suggest(word string, candidates []string) string {
	const longest = 64
	if len(word) > longest {
		return ""
	}
	word = fold(word)
	for _, synonym := range synonyms[word] {
		if slices.Contains(candidates, synonym) {
			return synonym
		}
	}
	best, least := "", max(len(word)/3, 1)+1
	for _, c := range candidates {
		if len(c) > longest {
			continue
		}
		// Changing every letter of a short word is no slip.
		if d := editDistance(word, fold(c)); d < least && d < len(word) {
			best, least = c, d
		}
	}
	if best != "" || len(word) < 4 {
		return best
	}
	for _, c := range candidates {
		if f := fold(c); len(f) >= 4 && (strings.Contains(f, word) || strings.HasPrefix(word, f) || strings.HasSuffix(word, f)) {
			return c
		}
	}
	return ""
}

// DidYouMean returns `; did you mean "x"?` to end a message, or "".
func DidYouMean(word string, candidates []string) string {
	if s := Suggest(word, candidates); s != "" {
		return fmt.Sprintf("; did you mean %q?", s)
	}
	return ""
}

// Hint is like [DidYouMean], but lists the candidates if none is near.
func Hint(word string, candidates []string) string {
	if hint := DidYouMean(word, candidates); hint != "" || len(candidates) == 0 {
		return hint
	}
	return "; want " + alternatives(candidates)
}

func alternatives(words []string) string {
	const most = 24
	var quoted []string
	for _, word := range words[:min(len(words), most)] {
		quoted = append(quoted, strconv.Quote(word))
	}
	if len(words) > most {
		quoted = append(quoted, fmt.Sprintf("%d more", len(words)-most))
	}
	if last := len(quoted) - 1; last > 0 {
		return strings.Join(quoted[:last], ", ") + " or " + quoted[last]
	}
	return strings.Join(quoted, "")
}

func fold(word string) string { return strings.ToLower(strings.ReplaceAll(word, "_", "")) }

// editDistance counts insertions, deletions, substitutions and swaps.
func editDistance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range len(b) {
			substitute := previous[j]
			if a[i] != b[j] {
				substitute++
			}
			row[j+1] = min(substitute, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
