package cli

import (
	"os"
	goruntime "runtime"
	"runtime/debug"
	"sync"
)

// slowCollector makes garbage collections rarer until restore is called, unless the user has set their pace.
func slowCollector() (restore func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	usual := debug.SetGCPercent(600)
	return func() { debug.SetGCPercent(usual) }
}

// delayFirstCollection lets the heap reach 24 MB, in place of 4 MB, before it is first collected.
// A command that only reads a config ends before that, and generate has read most of a tokenizer.
var delayFirstCollection = sync.OnceFunc(func() {
	goruntime.AddCleanup(new(*byte), func(restore func()) { restore() }, slowCollector())
})
