package picture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"
)

// The markers of JPEG segments.
const (
	baselineFrame    = 0xc0
	progressiveFrame = 0xc2
	firstRestart     = 0xd0
	endOfImage       = 0xd9
	startOfScan      = 0xda
	restartInterval  = 0xdd
	app1             = 0xe1
)

// segments yields the marker and the content of each segment of a JPEG, up to any damage.
func segments(file []byte) iter.Seq2[byte, []byte] {
	return func(yield func(byte, []byte) bool) {
		for rest := file; ; {
			_, rest, _ = bytes.Cut(rest, []byte{0xff})
			if len(rest) < 3 || rest[0] == endOfImage {
				return
			}
			marker := rest[0]
			if marker == 0 || marker == 0xff || firstRestart <= marker && marker < endOfImage {
				continue // It is coded data, or a marker without content.
			}
			end := 1 + int(binary.BigEndian.Uint16(rest[1:]))
			if end < 3 || end > len(rest) || !yield(marker, rest[3:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

// checkRestarts refuses the files that package jpeg misreads, at times without an error.
// Where a scan holds one component, restart markers count its blocks. That package
// counts whole MCUs, which is the same only if the component has one block in each.
func checkRestarts(file []byte) error {
	const blockSide, oneByOne = 8, 0x11
	var components []byte // an id, the sampling factors and a table for each
	var blocks, interval int
	for marker, content := range segments(file) {
		at := func(i int) int { return int(binary.BigEndian.Uint16(content[i:])) }
		switch {
		case baselineFrame <= marker && marker <= progressiveFrame && len(content) > 6:
			blocks, components = (at(1)+blockSide-1)/blockSide*((at(3)+blockSide-1)/blockSide), content[6:]
		case marker == restartInterval && len(content) == 2:
			interval = at(0)
		case marker == startOfScan && len(content) > 1 && content[0] == 1 && len(components) > 3 && 0 < interval && interval < blocks:
			for rest := components; len(rest) >= 3; rest = rest[3:] {
				if rest[0] == content[1] && rest[1] != oneByOne {
					return errors.New("is a progressive JPEG with restart markers and subsampled colour, which lingo cannot read; " +
						"save it again as a PNG or a baseline JPEG, as `jpegtran -copy all` does without loss")
				}
			}
		}
	}
	return nil
}
