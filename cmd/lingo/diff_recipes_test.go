package main

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/internal/tinyrun"
)

// TestRecipes runs the very files that the documentation tells people to copy.
func TestRecipes(t *testing.T) {
	testenv.Program(t, "git")
	recipes, err := filepath.Abs("../../docs/recipes")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "../../testdata/recipes",
		Setup: func(env *testscript.Env) error {
			env.Setenv("RECIPES", recipes)
			return tinyrun.Write(env.WorkDir)
		},
	})
}
