package starlark_test

import (
	"fmt"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/starlark"
)

func ExampleLoad() {
	const config = `
def experiment(dim = 64):
    return Sequential(layers = [Dense(units = 4 * dim), Dropout()])
`
	result, err := starlark.Load("exp.star", starlark.Options{
		Args:     []string{"dim=128"},
		Sets:     []string{"layers.dropout_0.rate=0.1"},
		ReadFile: func(string) ([]byte, error) { return []byte(config), nil },
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(params.Format(result.Params))
	// Output: Sequential(layers = [Dense(units = 512), Dropout(rate = 0.1)])
}
