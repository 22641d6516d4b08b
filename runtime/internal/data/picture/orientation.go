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

// orientationOf reads a file's Exif tag. Like a viewer, it takes a damaged one for none.
func orientationOf(file []byte, format string) orientation {
	tag := orientationTag(bytes.TrimPrefix(exifOf(file, format), exifHeader))
	return orientation{
		mirrorX:    tag == 2 || tag == 3 || tag == 6 || tag == 7,
		mirrorY:    tag == 3 || tag == 4 || tag == 7 || tag == 8,
		transposed: 5 <= tag && tag <= 8,
	}
}

// exifHeader comes before the Exif data of a JPEG, and by mistake of some other files.
var exifHeader = []byte("Exif\x00\x00")

// exifOf returns a file's Exif data, which is laid out as a TIFF file is, or nil.
func exifOf(file []byte, format string) []byte {
	switch format {
	case "jpeg":
		for marker, content := range segments(file) {
			if marker == startOfScan {
				break
			}
			if marker == app1 && bytes.HasPrefix(content, exifHeader) {
				return content
			}
		}
	case "png": // After a signature, each chunk has a length, a name, its content and a checksum.
		return chunk(file, 8, "eXIf", func(head []byte) (name []byte, size uint64) {
			return head[4:], uint64(binary.BigEndian.Uint32(head)) + 4
		})
	case "webp": // After a header, each chunk has a name, a length, and its content padded to an even size.
		return chunk(file, 12, "EXIF", func(head []byte) (name []byte, size uint64) {
			return head[:4], (uint64(binary.LittleEndian.Uint32(head[4:])) + 1) &^ 1
		})
	case "tiff":
		return file
	}
	return nil
}

// chunk returns what follows the head of the first chunk of a name, or nil.
func chunk(file []byte, start uint64, wanted string, parse func(head []byte) (name []byte, size uint64)) []byte {
	const headSize = 8
	for start+headSize <= uint64(len(file)) {
		name, size := parse(file[start:][:headSize])
		if string(name) == wanted {
			return file[start+headSize:]
		}
		start += headSize + size
	}
	return nil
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
