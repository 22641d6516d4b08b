package task

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/lingo/lingo/registry"
)

func init() { registry.Register(WarmStart{Averages: true, Vocabulary: true}) }

// WarmStart says which variables start from another run's, and under which names.
type WarmStart struct {
	registry.Node `doc:"Gives variables their first values from a checkpoint. Patterns are regular expressions, which may match anywhere in the name that a variable has in this model."`
	Source        registry.File `param:"source,required" doc:"A run folder, for its newest checkpoint, or a checkpoint file."`
	Best          bool          `param:"best" doc:"Takes the checkpoint that the run folder's keep_best chose."`
	Include       []string      `param:"include" doc:"Only variables that match one of these are loaded. Empty means all."`
	Exclude       []string      `param:"exclude" doc:"Variables that match one of these are not loaded."`
	Rename        [][]string    `param:"rename" doc:"(pattern, replacement) pairs. The first that matches turns a variable's name into the source's; ${1} is the pattern's first group."`
	Averages      bool          `param:"use_ema" doc:"Takes the source's moving averages where it has them, as its evaluation does."`
	Vocabulary    bool          `param:"use_vocabulary" doc:"Takes over what the source learned of its data: its vocabulary, categories and class names. If False it learns its own, which the weights are matched with by name."`

	include, exclude, rename []*regexp.Regexp
}

// A Load is a warm start of the variables whose names begin with Prefix. Its
// patterns and its source know them without that.
type Load struct {
	From     *WarmStart
	Prefix   string // "" or ending in a slash
	Complete bool   // a variable that is wanted, and that the source lacks, is an error
}

// A WarmStarter is a task, or a part of one, with variables from another run.
// They are loaded before the first step, and are in every checkpoint from then on.
type WarmStarter interface{ WarmStarts() []Load }

// WarmStarts implements WarmStarter.
func (w *Watch) WarmStarts() []Load {
	loads := make([]Load, len(w.WarmStart))
	for i := range loads {
		loads[i].From = &w.WarmStart[i]
	}
	return loads
}

// Validate compiles the patterns.
func (w *WarmStart) Validate() error {
	var errs [3]error
	w.include, errs[0] = compile(&w.Node, "include", w.Include)
	w.exclude, errs[1] = compile(&w.Node, "exclude", w.Exclude)
	w.rename, errs[2] = compilePairs(&w.Node, "rename", w.Rename)
	return errors.Join(errs[:]...)
}

// compile compiles the patterns in a field of n.
func compile(n *registry.Node, field string, patterns []string) (compiled []*regexp.Regexp, _ error) {
	var errs []error
	for i, pattern := range patterns {
		re, err := regexp.Compile(pattern)
		if err != nil {
			errs = append(errs, n.Errorf(item(field, i), "%v", err))
		}
		compiled = append(compiled, re)
	}
	return compiled, errors.Join(errs...)
}

// compilePairs is compile for (pattern, replacement) pairs.
func compilePairs(n *registry.Node, field string, pairs [][]string) ([]*regexp.Regexp, error) {
	var patterns []string
	for i, pair := range pairs {
		if len(pair) != 2 {
			return nil, n.Errorf(item(field, i), "has length %d, want a pair: (pattern, replacement)", len(pair))
		}
		patterns = append(patterns, pair[0])
	}
	return compile(n, field, patterns)
}

func matchesAny(patterns []*regexp.Regexp, name string) bool {
	return slices.ContainsFunc(patterns, func(re *regexp.Regexp) bool { return re.MatchString(name) })
}

// SourceName returns the source's name for a variable, and whether it is to be loaded.
func (w *WarmStart) SourceName(variable string) (name string, wanted bool) {
	if matchesAny(w.exclude, variable) || len(w.include) > 0 && !matchesAny(w.include, variable) {
		return "", false
	}
	if i := slices.IndexFunc(w.rename, func(re *regexp.Regexp) bool { return re.MatchString(variable) }); i >= 0 {
		return w.rename[i].ReplaceAllString(variable, w.Rename[i][1]), true
	}
	return variable, true
}

// Unmatched returns the path within w of a pattern that matches none of the variables, or "".
func (w *WarmStart) Unmatched(variables []string) string {
	for _, field := range []struct {
		name     string
		patterns []*regexp.Regexp
	}{{"include", w.include}, {"exclude", w.exclude}, {"rename", w.rename}} {
		for i, re := range field.patterns {
			if !slices.ContainsFunc(variables, re.MatchString) {
				return item(field.name, i)
			}
		}
	}
	return ""
}

func item(field string, i int) string { return fmt.Sprintf("%s[%d]", field, i) }
