package inputs

import (
	"errors"
	"io"

	"github.com/lingo/lingo/runtime/input"
)

// shuffleBuffer holds a stream's next lines, and gives them out at random. It
// trades lines with its caller, so that their memory goes round.
type shuffleBuffer struct {
	lines []line
	held  int // how many of lines are yet to be given
	ended bool
	dice  dice
	size  int
	read  func(*line) error
}

func (b *shuffleBuffer) start(pass input.Pass) {
	b.held, b.ended = 0, false
	b.dice.seed(pass, 0)
}

// next replaces l with one of the lines held, or returns [io.EOF].
func (b *shuffleBuffer) next(l *line) error {
	for !b.ended && b.held < b.size {
		if b.held == len(b.lines) {
			b.lines = append(b.lines, line{})
		}
		switch err := b.read(&b.lines[b.held]); {
		case errors.Is(err, io.EOF):
			b.ended = true
		case err != nil:
			return err
		default:
			b.held++
		}
	}
	if b.held == 0 {
		return io.EOF
	}
	drawn := b.dice.below(b.held)
	b.held--
	b.lines[drawn], b.lines[b.held] = b.lines[b.held], b.lines[drawn]
	*l, b.lines[b.held] = b.lines[b.held], *l
	return nil
}
