// Command lingo trains, evaluates and shows experiments that are written in Starlark.
package main

import (
	"os"

	"github.com/lingo/lingo/cmd/lingo/cli"
)

func main() { os.Exit(cli.Run(cli.New())) }
