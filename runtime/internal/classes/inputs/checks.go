package inputs

import (
	"github.com/lingo/lingo/internal/charset"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/rows"
)

// These check the params that several classes have, under the same names.

func checkEncoding(n *registry.Node, encoding charset.Encoding) error {
	if err := encoding.Check(); err != nil {
		return n.Errorf("encoding", "%v", err)
	}
	return nil
}

func checkDecimal(n *registry.Node, mark string) error {
	if mark != "" && mark != "." && mark != "," {
		return n.Errorf("decimal", `got %q, want ".", "," or ""`, mark)
	}
	return nil
}

func checkClasses(n *registry.Node, classes []string) error {
	if !areDistinct(classes, func(name string) string { return name }) {
		return n.Errorf("classes", "got %q, want names that differ and are not empty", classes)
	}
	return nil
}

// checkClassCount refuses names that are not one for each of a task's classes.
func checkClassCount(n *registry.Node, classes []string, limits input.Limits) error {
	switch {
	case classes == nil:
	case limits.Regression:
		return n.Errorf("classes", "has no effect, since the task's labels are quantities; remove it")
	case limits.NumClasses > 0 && len(classes) != limits.NumClasses:
		return n.Errorf("classes", "has %d names, want num_classes (%d)", len(classes), limits.NumClasses)
	}
	return nil
}

func checkColumns(n *registry.Node, columns []string) error {
	if !areDistinct(columns, rows.NameKey) {
		return n.Errorf("columns", "got %q, want names that differ and are not empty", columns)
	}
	return nil
}

func areDistinct(names []string, key func(string) string) bool {
	seen := map[string]bool{"": true}
	for _, name := range names {
		seen[key(name)] = true
	}
	return len(seen) == len(names)+1
}

func checkChannels(n *registry.Node, shape []int) error {
	if channels := shape[2]; channels != 1 && channels != 3 {
		return n.Errorf("shape", "got %s, want [height, width, 1] for grey, or [height, width, 3] for colour", list(shape))
	}
	return nil
}
