package inspect

import (
	"testing"

	"github.com/lingo/lingo/runtime/internal/model"
)

func build(t *testing.T, path string, sets ...string) *model.Model {
	t.Helper()
	c, err := model.Open(path, model.Options{Sets: sets})
	if err != nil {
		t.Fatal(err)
	}
	m, err := c.Build()
	if err != nil {
		t.Fatal(err)
	}
	return m
}
