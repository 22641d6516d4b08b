package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode/utf8"
)

// validatedModels come in the order of their importance, in case time runs out.
const validatedModels = "gpt2,resnet_wide,gpt2_adapted," + referenceModels

var (
	smallGPT2 = []string{"depth=2", "batch_size=2", "context=128"}
	tinyGPT2  = []string{"dim=16", "depth=1", "heads=2", "batch_size=2", "context=8", "vocab_size=131"}
)

// gpuModels are too slow for a CPU, and so are timed only where they are named. All are in bfloat16.
var gpuModels = []model{
	{
		name: "gpt2", experiment: "gpt2", file: "gpt2_timed", synthesize: syntheticTokens(16*1024, 50257), noRealData: true, slowness: 20,
		narrow: true, smallArgs: smallGPT2,
	},
	{
		name: "gpt2_adapted", experiment: "gpt2", file: "gpt2_timed", args: []string{"rank=8", "batch_size=8"},
		synthesize: syntheticTokens(8*1024, 50257), noRealData: true, slowness: 20, narrow: true, smallArgs: smallGPT2,
	},
	{
		name: "resnet_wide", experiment: "resnet", file: "resnet_timed", args: []string{"width=64"}, sets: narrowStorage,
		synthesize: syntheticImages("resnet", 64, 32, 32, 3), noRealData: true, slowness: 5, narrow: true, smallArgs: []string{"blocks=1"},
	},
}

var (
	narrowStorage = []string{"storage_dtype=bfloat16"}
	wideStorage   = []string{"fprop_dtype=float32", "storage_dtype=float32", "residual_dtype=None"}
)

// withArgs returns m with those arguments in place of its own of the same names.
func (m model) withArgs(args ...string) model {
	m.args = slices.DeleteFunc(slices.Clone(m.args), func(own string) bool {
		name, _, _ := strings.Cut(own, "=")
		return slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, name+"=") })
	})
	m.args = append(m.args, args...)
	return m
}

// tiny returns m at a size that even a simulated GPU can train.
func (m model) tiny() model {
	switch m.experiment {
	case "gpt2":
		m.synthesize = syntheticTokens(2*8, 131)
		return m.withArgs(tinyGPT2...)
	case "resnet":
		return m.withArgs("width=2", "blocks=1")
	}
	return m
}

// syntheticTokens makes text in which a character is a token, and a few are frequent.
func syntheticTokens(perBatch, vocabulary int) synthesizer {
	return func(batches int, random *rand.Rand) dataSet {
		const first = 0x20000 // From here on, no character is special.
		var text []byte
		for i, ids := 0, rand.NewZipf(random, 1.1, 2, uint64(vocabulary-2)); i < batches*perBatch; i++ {
			text = utf8.AppendRune(text, first+rune(ids.Uint64()))
		}
		return dataSet{files: map[string][]byte{"made-up/gpt2.txt": fmt.Appendln(text)}}
	}
}
