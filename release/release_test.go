package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/cmd/lingo/cli"
	"github.com/lingo/lingo/internal/testenv"
)

// typeset returns the page as groff shows it, on lines too long to wrap.
func typeset(t *testing.T, root *cobra.Command) string {
	t.Helper()
	groff := exec.Command(testenv.Program(t, "groff"), "-man", "-ww", "-Kutf8", "-Tutf8", "-P-cbou", "-rLL=500n")
	var warnings strings.Builder
	groff.Stdin, groff.Stderr = strings.NewReader(manPage(root)), &warnings
	out, err := groff.Output()
	if err != nil || warnings.Len() > 0 {
		t.Fatalf("groff: %v\n%s", err, &warnings)
	}
	return string(out)
}

func TestManPageHasEveryCommand(t *testing.T) {
	root := cli.New()
	page := typeset(t, root)
	for _, cmd := range root.Commands() {
		if got, want := strings.Contains(page, cmd.UseLine()), !cmd.Hidden; got != want {
			t.Errorf("the page has %q: %t, want %t", cmd.UseLine(), got, want)
		}
	}
	if !strings.Contains(page, "--logdir") {
		t.Error("the page lacks --logdir")
	}
}

func TestManPageKeepsText(t *testing.T) {
	lines := []string{".star files", `'quoted' "twice" \n --flag`, ".SH NOT A HEADING", "  indented `code`"}
	page := typeset(t, &cobra.Command{Use: "x", Short: "y", Long: strings.Join(lines, "\n")})
	for _, line := range lines {
		if !strings.Contains(page, line+"\n") {
			t.Errorf("the page lacks the line %q:\n%s", line, page)
		}
	}
}

func TestWritesWhatTheConfigPacks(t *testing.T) {
	dir := t.TempDir()
	if err := writeAll(dir, cli.New()); err != nil {
		t.Fatal(err)
	}
	config, err := os.ReadFile("../.goreleaser.yaml")
	if err != nil {
		t.Fatal(err)
	}
	packed := regexp.MustCompile(`src: release/out/([^,*]+),`).FindAllStringSubmatch(string(config), -1)
	if len(packed) == 0 {
		t.Fatal("the config packs no generated file")
	}
	for _, match := range packed {
		if info, err := os.Stat(filepath.Join(dir, match[1])); err != nil || info.Size() == 0 {
			t.Errorf("%s is missing or empty: %v", match[1], err)
		}
	}
}
