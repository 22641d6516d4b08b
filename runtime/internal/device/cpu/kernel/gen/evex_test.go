package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"

	"github.com/lingo/lingo/internal/testenv"
)

func TestEVEXAgreesWithObjdump(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("needs GNU objdump for x86-64")
	}
	objdump := testenv.Program(t, "objdump")
	var code []byte
	var want []string
	// Each register takes each place.
	for i := range byte(32) {
		rm, src, dst := i, (5*i+3)%32, (11*i+17)%32
		dot, convert := vdpbf16ps.encode(rm, src, dst), vcvtneps2bf16.encode(rm, 0, dst)
		code = append(append(code, dot[:]...), convert[:]...)
		want = append(want, fmt.Sprintf("vdpbf16ps %%zmm%d,%%zmm%d,%%zmm%d", rm, src, dst), fmt.Sprintf("vcvtneps2bf16 %%zmm%d,%%ymm%d", rm, dst))
	}
	file := filepath.Join(t.TempDir(), "code")
	if err := os.WriteFile(file, code, 0o666); err != nil {
		t.Fatal(err)
	}
	listing, err := exec.CommandContext(t.Context(), objdump, "-D", "-b", "binary", "-m", "i386:x86-64", "--no-show-raw-insn", file).Output()
	if err != nil {
		t.Fatal(err)
	}
	got := regexp.MustCompile(`(?m):\t(.*)$`).FindAllStringSubmatch(string(listing), -1)
	if len(got) != len(want) {
		t.Fatalf("got %d instructions, want %d:\n%s", len(got), len(want), listing)
	}
	for i := range want {
		if got[i][1] != want[i] {
			t.Errorf("got %s, want %s", got[i][1], want[i])
		}
	}
}
