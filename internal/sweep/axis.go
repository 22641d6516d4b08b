package sweep

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"unicode"
)

// The flags that an axis can come from.
const (
	flagArg = "--arg"
	flagSet = "--set"
)

// An axis is one flag, and the values that it takes: a list, or else an interval.
type axis struct {
	flag, name string
	values     []string
	interval   *interval
}

func parseAxis(flag, text string) (a axis, err error) {
	name, values, ok := strings.Cut(text, "=")
	if !ok {
		return a, fmt.Errorf("%s %s: want a name and its values, as in dim=128,256", flag, text)
	}
	a = axis{flag: flag, name: strings.TrimSpace(name)}
	a.values, err = splitValues(values)
	for i := 0; i < len(a.values) && err == nil; i++ {
		if a.interval, err = parseInterval(a.values[i]); a.interval != nil && len(a.values) > 1 {
			err = errors.New("a distribution cannot be one of several values")
		}
	}
	if err != nil {
		return a, fmt.Errorf("%s %s: %w", flag, text, err)
	}
	return a, nil
}

func (a axis) draw(random *rand.Rand) string {
	if a.interval != nil {
		return a.interval.draw(random)
	}
	return a.values[random.IntN(len(a.values))]
}

// splitValues cuts text at the commas that are outside brackets and quotes, and not escaped.
func splitValues(text string) ([]string, error) {
	var (
		values      []string
		start       int
		depth       int
		quote, last rune
	)
	for i, r := range text {
		switch {
		case last == '\\' && (quote != 0 || r == ','):
			r = 0 // it has no meaning, for the next one either
		case quote != 0:
			if r == quote {
				quote = 0
			}
		case r == '"', r == '\'' && !unicode.IsLetter(last): // else it is an apostrophe
			quote = r
		case strings.ContainsRune("([{", r):
			depth++
		case strings.ContainsRune(")]}", r):
			depth = max(0, depth-1)
		case r == ',' && depth == 0:
			values, start = append(values, text[start:i]), i+1
		}
		last = r
	}
	if quote != 0 || depth > 0 {
		return nil, errors.New("a bracket or a quote is not closed")
	}
	values = append(values, text[start:])
	for i, value := range values {
		values[i] = strings.ReplaceAll(strings.TrimSpace(value), `\,`, ",")
		if values[i] == "" && len(values) > 1 {
			return nil, fmt.Errorf("value %d is empty", i+1)
		}
	}
	return values, nil
}

// The distributions over an interval.
const (
	uniform    = "uniform"
	logUniform = "loguniform"
	randInt    = "randint"
)

// maxBound keeps an interval's width finite, and its whole numbers exact.
const maxBound = 1e15

// An interval is a distribution between two bounds, which it includes.
type interval struct {
	kind      string
	low, high float64
}

// parseInterval returns nil for text that is a plain value.
func parseInterval(text string) (*interval, error) {
	kind, bounds, isCall := strings.Cut(text, "(")
	if !isCall || kind != uniform && kind != logUniform && kind != randInt {
		return nil, nil
	}
	bounds, closed := strings.CutSuffix(bounds, ")")
	first, second, _ := strings.Cut(bounds, ",")
	low, lowErr := strconv.ParseFloat(strings.TrimSpace(first), 64)
	high, highErr := strconv.ParseFloat(strings.TrimSpace(second), 64)
	ordered := -maxBound <= low && low < high && high <= maxBound
	switch {
	case !closed || lowErr != nil || highErr != nil:
		return nil, fmt.Errorf("want two numbers, as in %s(1, 10)", kind)
	case !ordered:
		return nil, fmt.Errorf("want the lower bound first, and both within ±%g", maxBound)
	case kind == logUniform && low <= 0:
		return nil, errors.New("the bounds of loguniform are values, not exponents, and must be above 0")
	case kind == randInt && (low != math.Trunc(low) || high != math.Trunc(high)):
		return nil, errors.New("the bounds of randint must be whole numbers")
	}
	return &interval{kind, low, high}, nil
}

func (in *interval) draw(random *rand.Rand) string {
	width := in.high - in.low
	var x float64
	switch in.kind {
	case randInt:
		return strconv.FormatInt(int64(in.low)+random.Int64N(int64(width)+1), 10)
	case logUniform:
		x = math.Exp(math.Log(in.low) + random.Float64()*(math.Log(in.high)-math.Log(in.low)))
	default:
		x = in.low + random.Float64()*width
	}
	// A value is kept short enough to type again. A narrow interval needs more digits.
	digits := 4 + max(0, int(math.Log10(max(-in.low, in.high)/width)))
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64) // it was just formatted
	return strconv.FormatFloat(min(max(x, in.low), in.high), 'g', -1, 64)
}
