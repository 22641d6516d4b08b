package main

import (
	"encoding/binary"
	"os"
	"regexp"
	"strconv"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"
)

func neonAssembly(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("../neon_arm64.s")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEachWordIsWhatItsCommentSays(t *testing.T) {
	words := regexp.MustCompile(`WORD \$(\w+)(?: // )?(.*)`).FindAllStringSubmatch(neonAssembly(t), -1)
	if len(words) == 0 {
		t.Fatal("found no words")
	}
	for _, word := range words {
		bits, err := strconv.ParseUint(word[1], 0, 32)
		if err != nil {
			t.Fatal(err)
		}
		decoded, err := arm64asm.Decode(binary.LittleEndian.AppendUint32(nil, uint32(bits)))
		if err != nil {
			t.Fatalf("%s: %v", word[0], err)
		}
		if got := arm64asm.GNUSyntax(decoded); got != word[2] {
			t.Fatalf("%s disassembles to %q", word[0], got)
		}
	}
}

// Emulating Linux would not show the use of a register that only macOS reserves.
func TestReservedRegistersAreLeftAlone(t *testing.T) {
	if line := regexp.MustCompile(`.*\bR(18|2[7-9]|30)\b.*`).FindString(neonAssembly(t)); line != "" {
		t.Errorf("a reserved register is in %q", line)
	}
}
