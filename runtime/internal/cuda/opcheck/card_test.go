//go:build gpu

package opcheck

import (
	"os"
	"testing"

	"github.com/lingo/lingo/runtime/internal/cuda"
	"github.com/lingo/lingo/runtime/internal/device"
)

func openCard() (device.Device, error) { return cuda.Open(cuda.Options{}) }

func TestCard(t *testing.T) { mustPass(t, Cases(), openCard) }

func TestLargeOnCard(t *testing.T) {
	if os.Getenv("LINGO_STANDIN") != "" {
		t.Skip("too slow for the stand-in")
	}
	mustPass(t, LargeCases(), openCard)
}
