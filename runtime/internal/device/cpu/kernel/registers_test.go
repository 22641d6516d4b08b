package kernel

import (
	"os"
	"regexp"
	"testing"
)

// avo hands out all 32 vector registers. A processor with AVX-512 would run such
// code, and so hide that the AVX2 kernels no longer run without it.
func TestAVX2KeepsToItsRegisters(t *testing.T) {
	source, err := os.ReadFile("avx2_amd64.s")
	if err != nil {
		t.Fatal(err)
	}
	if line := regexp.MustCompile(`.*\b([XY](1[6-9]|[23]\d)|[ZK]\d+)\b.*`).Find(source); line != nil {
		t.Errorf("this needs AVX-512; keep fewer values alive at once:\n%s", line)
	}
}
