// Command custom is lingo with three more classes: a layer, an input and a task.
// docs/layers-in-go.md is its guide.
package main

import (
	"os"

	"github.com/lingo/lingo/cmd/lingo/cli"
)

func main() { os.Exit(cli.Run(cli.New())) }
