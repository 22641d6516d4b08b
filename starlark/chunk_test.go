package starlark_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/starlark"
)

// TestConfigs runs the files in testdata/config. Each is cut into chunks at
// "---" lines, and a chunk is evaluated as if the rest of its file were blank.
//
//	code  ### regexp       the line must draw an error or warning that matches,
//	                       as "col: path: message"; no other line may draw one
//	# --set path=value     a flag, whose errors belong to this line
//	# shows: path = value  a line of the experiment's text
//
// A chunk need not define experiment.
func TestConfigs(t *testing.T) {
	files, err := filepath.Glob("../testdata/config/*.star")
	if err != nil || len(files) == 0 {
		t.Fatalf("no test files: %v", err)
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		line := 1
		for chunk := range strings.SplitSeq(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n---\n") {
			text := strings.Repeat("\n", line-1) + chunk + "\n"
			t.Run(fmt.Sprintf("%s:%d", filepath.Base(file), line), func(t *testing.T) { runChunk(t, file, text) })
			line += strings.Count(chunk, "\n") + 2
		}
	}
}

type chunk struct {
	opts      starlark.Options
	expected  map[int][]string // regexps by line
	flagLines map[string]int
	shows     []string
}

func parseChunk(text string) chunk {
	c := chunk{expected: map[int][]string{}, flagLines: map[string]int{}}
	for i, line := range strings.Split(text, "\n") {
		parts := strings.Split(line, "  ### ")
		line, c.expected[i+1] = parts[0], parts[1:]
		if set, ok := strings.CutPrefix(line, "# --set "); ok {
			c.opts.Sets, c.flagLines[line[2:]] = append(c.opts.Sets, set), i+1
		} else if arg, ok := strings.CutPrefix(line, "# --arg "); ok {
			c.opts.Args, c.flagLines[line[2:]] = append(c.opts.Args, arg), i+1
		} else if shown, ok := strings.CutPrefix(line, "# shows: "); ok {
			c.shows = append(c.shows, shown)
		}
	}
	return c
}

// lineOf returns the line of file that is responsible for an error.
func (c chunk) lineOf(e *params.Error, file string) int {
	if e.Origin.Pos.File == file {
		return e.Origin.Pos.Line
	}
	for f := e.Origin.Stack; f != nil; f = f.Caller {
		if f.Pos.File == file {
			return f.Pos.Line
		}
	}
	return c.flagLines[e.Origin.Flag]
}

func runChunk(t *testing.T, file, text string) {
	c := parseChunk(text)
	c.opts.ReadFile = func(name string) ([]byte, error) {
		if name == file {
			return []byte(text), nil
		}
		return os.ReadFile(name)
	}
	result, err := starlark.Load(file, c.opts)
	var found params.Errors
	var shown []string
	if err == nil {
		found, shown = result.Warnings, strings.Split(params.Text(result.Params), "\n")
	} else if !errors.As(err, &found) {
		t.Fatalf("got a %T, want params.Errors", err)
	}
	for _, e := range found {
		line := c.lineOf(e, file)
		got := strings.TrimPrefix(e.Headline(), fmt.Sprintf("%s:%d:", file, line))
		i := slices.IndexFunc(c.expected[line], func(re string) bool { return regexp.MustCompile(re).MatchString(got) })
		if i >= 0 {
			c.expected[line] = slices.Delete(c.expected[line], i, i+1)
		} else if !errors.Is(e, starlark.ErrNoExperiment) {
			t.Errorf("unexpected: %v", e)
		}
	}
	for line, missed := range c.expected {
		for _, re := range missed {
			t.Errorf("%s:%d: nothing matched %s", file, line, re)
		}
	}
	for _, want := range c.shows {
		if !slices.Contains(shown, want) {
			t.Errorf("no line %q in:\n%s", want, strings.Join(shown, "\n"))
		}
	}
}
