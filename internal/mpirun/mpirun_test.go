package mpirun

import (
	"strings"
	"testing"
)

func TestArgsKeepTheOrderOfHosts(t *testing.T) {
	job := Job{Command: []string{"prog", "train"}, Hosts: []string{"a", "a", "b", "a"}}
	const section = " -x LINGO_STARTED_RANKS -x LINGO_DATA prog train"
	want := "--oversubscribe --bind-to none --stdin none -n 2 --host a:2" + section + " : -n 1 --host b:1" + section + " : -n 1 --host a:1" + section
	if got := strings.Join(job.args([]string{"LINGO_DATA=/data", "TOKEN=1", "PATHOS=1"}, false), " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestRelayDropsOnlyRedundantNotices(t *testing.T) {
	rule := strings.Repeat("-", 74) + "\n"
	kept := "step 1\n" + rule + "rank 1 exited on signal 9\n" + rule + "no newline"
	var got strings.Builder
	relay(&got, strings.NewReader("mpirun: Forwarding signal 10 to job\n"+rule+"returned\na non-zero exit code\n"+rule+kept))
	if got.String() != kept {
		t.Errorf("got %q, want %q", &got, kept)
	}
}
