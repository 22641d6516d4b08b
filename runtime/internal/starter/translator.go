package starter

import (
	_ "embed"
	"fmt"
	"math"

	"github.com/lingo/lingo/internal/charset"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/classes/inputs"
	"github.com/lingo/lingo/runtime/internal/data/rows"
	"github.com/lingo/lingo/runtime/internal/usage"
)

//go:embed translator.star.tmpl
var translatorSource string

// bytesPerToken is about that of byte pairs.
const bytesPerToken = 4

// translator is what the template is filled with.
type translator struct {
	Source, Target, Encoding string
	Trained                  float64 // the portion that is not held out
	PortionSeed              int
	Vocabulary, BatchTokens  int
	Depth, Epochs, Warmup    int
	LearningRate             float64
	MaxLength                int // 0 unless some line is very long
}

// Translator is [Init] for an experiment that translates each line of source into the same line of target.
func Translator(dir, source, target, encoding string) (path string, err error) {
	t, err := planTranslator(source, target, encoding)
	if err != nil {
		return "", usage.Wrap(err)
	}
	t.Source, t.Target = seenFrom(dir, source), seenFrom(dir, target)
	text, err := render(translatorSource, t)
	if err != nil {
		return "", err
	}
	return writeExperiment(dir, text)
}

func planTranslator(source, target, encoding string) (*translator, error) {
	if err := (TableOptions{Encoding: encoding}).check(); err != nil {
		return nil, err
	}
	// The time of attention grows with the square of a line's length, so one stray line could stall training.
	const sampled, longLine = 1000, 2048 // the latter in bytes
	var (
		lines, size, longest int
		keys                 [][]byte // of the first rows
	)
	err := rows.EachAligned(map[string]string{"source": source, "target": target}, charset.Encoding(encoding), func(row rows.Row) error {
		length := max(len(row.Items[0].String()), len(row.Items[1].String()))
		lines, size, longest = lines+1, size+min(length, longLine), max(longest, length)
		if len(keys) < sampled {
			key, err := inputs.PortionKey(row, []string{"source"})
			keys = append(keys, key)
			return err
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	const heldOut = 1000 // lines, or a tenth if that is less
	t := &translator{Encoding: encoding, Trained: math.Round(1e6*max(0.9, 1-heldOut/float64(lines))) / 1e6}
	if lines <= sampled && !t.findSeed(keys) {
		return nil, fmt.Errorf("%s has too few different lines to hold some out", source)
	}
	if longest > longLine {
		t.MaxLength = longLine / bytesPerToken
	}
	t.size(lines + size/bytesPerToken)
	return t, nil
}

// findSeed looks for one that leaves some of the keys on each side.
func (t *translator) findSeed(keys [][]byte) bool {
	const seeds = 1000
	for t.PortionSeed = range seeds {
		train, sides := input.PortionBase{Portion: []float64{0, t.Trained}, PortionSeed: t.PortionSeed}, map[bool]bool{}
		for _, key := range keys {
			sides[train.Holds(key)] = true
		}
		if len(sides) == 2 {
			return true
		}
	}
	return false
}

// size scales the recipe of experiments/translate.star down, for fewer tokens than Multi30k's half a million.
func (t *translator) size(tokens int) {
	const steps, fewTokens = 2500, 100_000
	t.Vocabulary = min(max(tokens/8000*100, 300), 8000)
	t.BatchTokens, t.Depth, t.LearningRate = 2048, 4, 0.004
	if tokens < fewTokens {
		t.BatchTokens, t.Depth, t.LearningRate = 512, 2, 0.002
	}
	perEpoch := tokens/t.BatchTokens + 1
	t.Epochs = min(max(steps/perEpoch, 3), 40)
	t.Warmup = min(t.Epochs*perEpoch/6, 400)
}
