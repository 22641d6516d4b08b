package inputs

import (
	"github.com/lingo/lingo/internal/charset"
	"github.com/lingo/lingo/registry"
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
