// Gen writes the reference of lingo's classes to the file that it is given.
package main

import (
	"log"
	"os"

	"github.com/lingo/lingo/internal/classdocs"
	"github.com/lingo/lingo/registry"
	_ "github.com/lingo/lingo/runtime" // registers the classes
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: gen FILE")
	}
	if err := os.WriteFile(os.Args[1], []byte(classdocs.Reference(registry.Classes())), 0o666); err != nil {
		log.Fatal(err)
	}
}
