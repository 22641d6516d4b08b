package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestAPanicBecomesAShortMessage(t *testing.T) {
	t.Setenv("LINGO_DEBUG", "")
	var stderr strings.Builder
	root := New()
	root.AddCommand(&cobra.Command{Use: "crash", Run: func(*cobra.Command, []string) { panic("oops") }})
	root.SetArgs([]string{"crash"})
	root.SetErr(&stderr)
	status, got := Run(root), stderr.String()
	if status != 1 || !strings.HasPrefix(got, "lingo: internal error: oops\n") || strings.Count(got, "\n") != 2 {
		t.Errorf("got status %d and %q, want 1 and two lines", status, got)
	}
}
