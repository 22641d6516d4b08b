package main

import (
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lingo/lingo/internal/tinyrun"
)

// TestMain puts this binary on the path as lingo, so that tests run real processes.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"lingo": main})
}

// TestScripts runs testdata/script. Each script starts beside tiny.star and its data.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "../../testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("CUDA_VISIBLE_DEVICES", "") // whatever this machine has
			return tinyrun.Write(env.WorkDir)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": status, "truncate": truncate},
	})
}

// status is the script command "status N PROGRAM ARG...": like exec, but the
// exit status must be N, and the program must not have crashed.
func status(ts *testscript.TestScript, _ bool, args []string) {
	got := exitStatus(ts.Exec(args[1], args[2:]...))
	if fmt.Sprint(got) != args[0] {
		ts.Fatalf("got exit status %d, want %s", got, args[0])
	}
	if crash.MatchString(ts.ReadFile("stderr")) {
		ts.Fatalf("%s crashed", args[1])
	}
}

// truncate is the script command "truncate FILE BYTES".
func truncate(ts *testscript.TestScript, _ bool, args []string) {
	size, err := strconv.ParseInt(args[1], 10, 64)
	ts.Check(err)
	ts.Check(os.Truncate(ts.MkAbs(args[0]), size))
}
