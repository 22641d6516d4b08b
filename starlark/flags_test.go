package starlark_test

import (
	"strings"
	"testing"

	"github.com/lingo/lingo/starlark"
)

func FuzzFlags(f *testing.F) {
	f.Add("n=3.0", "layers[0].kernel=[3, 3]")
	f.Add("any=max", "train.learner.optimizer.cls=Adam")
	f.Add("name=a b", `input["test"]=Text(file = "a.txt")`)
	config := files{"net.star": convNets["net.star"], "exp.star": `load("net.star", net = "experiment")

def experiment(n = 1, rate = 0.5, name = "x", any = None):
    return net.copy(name = name)
`}
	f.Fuzz(func(t *testing.T, arg, set string) {
		limits := starlark.Limits{Steps: 10_000, Memory: 1 << 20}
		for _, opts := range []starlark.Options{{Args: []string{arg}, Limits: limits}, {Sets: []string{set}, Limits: limits}} {
			if _, err := config.load("exp.star", opts); err != nil && strings.Contains(err.Error(), ": internal error") {
				t.Error(err)
			}
		}
	})
}
