package picture

import (
	"bytes"
	"encoding/binary"
)

// An orientation says how a camera stored a picture that it did not turn upright.
type orientation struct{ mirrorX, mirrorY, transposed bool }

// stored returns where the file has a pixel of the upright picture.
func (o orientation) stored(x, y int, upright Shape) (int, int) {
	if o.mirrorX {
		x = upright.Width - 1 - x
	}
	if o.mirrorY {
		y = upright.Height - 1 - y
	}
	if o.transposed {
		return y, x
	}
	return x, y
}

// orientationOf reads a JPEG's Exif tag. Like a viewer, it takes a damaged one for none.
func orientationOf(file []byte) orientation {
	const app1, startOfScan = 0xe1, 0xda
	rest, ok := bytes.CutPrefix(file, []byte{0xff, 0xd8})
	for ok && len(rest) >= 4 && rest[0] == 0xff && rest[1] != startOfScan {
		end := 2 + int(binary.BigEndian.Uint16(rest[2:]))
		if end < 4 || end > len(rest) {
			break
		}
		if tiff, isExif := bytes.CutPrefix(rest[4:end], []byte("Exif\x00\x00")); isExif && rest[1] == app1 {
			tag := orientationTag(tiff)
			return orientation{
				mirrorX:    tag == 2 || tag == 3 || tag == 6 || tag == 7,
				mirrorY:    tag == 3 || tag == 4 || tag == 7 || tag == 8,
				transposed: 5 <= tag && tag <= 8,
			}
		}
		rest = rest[end:]
	}
	return orientation{}
}

func orientationTag(tiff []byte) uint16 {
	const headerSize, entrySize, id = 8, 12, 0x0112
	if len(tiff) < headerSize {
		return 0
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	start := uint64(order.Uint32(tiff[4:]))
	if start+2 > uint64(len(tiff)) {
		return 0
	}
	entries := tiff[start+2:]
	for i := range min(int(order.Uint16(tiff[start:])), len(entries)/entrySize) {
		if entry := entries[i*entrySize:]; order.Uint16(entry) == id {
			return order.Uint16(entry[8:])
		}
	}
	return 0
}
