package serve

import (
	"context"

	"github.com/lingo/lingo/runtime/internal/classes/inputs"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/runtime/internal/model/decode"
	"github.com/lingo/lingo/runtime/internal/usage"
)

// translatedTogether is how many rows of a file are sorted into batches at a time.
const translatedTogether = 2048

// translate gives emit a text for each row of a file, in order.
func (g *Generator) translate(ctx context.Context, path string, opts decode.Options, emit func(Prediction) error) error {
	var waiting []decode.Prompt
	done, unfinished, truncated := 0, 0, 0
	flush := func() error {
		results, err := g.decode(ctx, waiting, opts, nil)
		for i := 0; i < len(results) && err == nil; i++ {
			if !results[i].Ended {
				unfinished++
			}
			err = emit(Prediction{Text: results[i].Line(), IDs: results[i].IDs})
		}
		done, waiting = done+len(waiting), nil
		return err
	}
	err := model.TextsOf(g.task).EachNewText(path, g.task.InputLimits(), func(t inputs.Text) error {
		if t.Truncated {
			truncated++
		}
		if waiting = append(waiting, decode.Prompt{IDs: t.IDs, Number: done + len(waiting), Place: t.Place}); len(waiting) < translatedTogether {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	if err == nil && truncated > 0 {
		usage.Logf(g.opts.Log, "warning: %d of %d sources were cut to their feature's max_length", truncated, done)
	}
	if err == nil && unfinished > 0 {
		usage.Logf(g.opts.Log, "warning: %d of %d texts were cut short by the limit on their tokens; see --max-tokens", unfinished, done)
	}
	return err
}
