package text

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"unicode/utf8"
)

// unmarkedOrder returns the byte order of UTF-16 that begins with head and has
// no mark, or nil. In doubt it is nil: as UTF-8, the text's NULs get it refused.
func unmarkedOrder(head []byte) binary.ByteOrder {
	if bytes.IndexByte(head, 0) < 0 {
		return nil
	}
	best, other := readAs(binary.LittleEndian, head), readAs(binary.BigEndian, head)
	// Blanks come first: U+4E00 and its like are Latin-1 in the wrong order.
	if cmp.Or(cmp.Compare(best.blanks, other.blanks), cmp.Compare(best.latin, other.latin)) < 0 {
		best, other = other, best
	}
	// Stray NULs in UTF-8 leave most blanks without one. Some scripts look so in
	// UTF-16 too, but they are no UTF-8, even allowing for the cut at head's end.
	const many = 8
	notUTF8 := len(head)-len(bytes.ToValidUTF8(head, nil)) >= utf8.UTFMax
	oneSided := best.blanks >= many*max(other.blanks, 1)
	paired := best.latin > 2*best.unpaired && (best.blanks > 0 || best.latin > 1)
	if paired || oneSided && notUTF8 {
		return best.order
	}
	return nil
}

// A reading counts the units of some bytes, taken as UTF-16.
type reading struct {
	order    binary.ByteOrder
	latin    int // in Latin-1, and so with one NUL byte
	blanks   int // those of latin that are spaces, tabs or line ends
	unpaired int // with the byte of a blank, but no NUL
}

func readAs(order binary.ByteOrder, head []byte) reading {
	r := reading{order: order}
	for ; len(head) >= 2; head = head[2:] {
		unit, blank := order.Uint16(head), bytes.ContainsAny(head[:2], " \t\r\n")
		switch {
		case 0 < unit && unit <= 0xff:
			r.latin++
			if blank {
				r.blanks++
			}
		case blank:
			r.unpaired++
		}
	}
	return r
}
