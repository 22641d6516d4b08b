package text

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// EncodeAll gives emit the ids of all that a scanner has, a part at a time. The next part overwrites the last.
func (v *Vocabulary) EncodeAll(s *Scanner, emit func(ids []int32) error) (err error) {
	if v.pretrained != nil {
		return v.encodeDocument(s, documentBlock, emit)
	}
	var ids []int32
	for s.ScanPiece() {
		if ids, err = v.Append(ids[:0], s.Bytes()); err != nil {
			return s.Errorf("%w", err)
		}
		if s.EndsLine() {
			ids = append(ids, v.EndOfLine())
		}
		if err := emit(ids); err != nil {
			return err
		}
	}
	return s.Err()
}

// documentBlock is about how much text a published tokenizer gets at once.
const documentBlock = 1 << 20

// encodeDocument takes a file as one text, since a published tokenizer's line ends are part of
// its tokens. It cuts that into blocks before a space between two letters, where words part anyway.
func (v *Vocabulary) encodeDocument(s *Scanner, block int, emit func(ids []int32) error) error {
	var text []byte
	var ids []int32
	overlap := 0 // A block begins with the end of the last, so that it is not taken for the start of a text.
	encode := func(end int) error {
		repeated, err := v.Append(nil, text[:overlap])
		if err == nil {
			ids, err = v.Append(ids[:0], text[:end])
		}
		if err != nil {
			return s.Errorf("%w, here or before", err)
		}
		return emit(ids[min(len(repeated), len(ids)):])
	}
	for s.ScanPiece() {
		searched := max(len(text), block)
		if text = append(text, s.Bytes()...); s.LineEnd() != "" {
			text = append(text, '\n')
		}
		if cut := lastWordBreak(text, searched); cut > 0 {
			if err := encode(cut); err != nil {
				return err
			}
			_, overlap = utf8.DecodeLastRune(text[:cut])
			text = append(text[:0], text[cut-overlap:]...)
		}
	}
	if err := s.Err(); err != nil {
		return err
	}
	return encode(len(text))
}

// lastWordBreak returns the place of the last space between two letters, from some place on, or 0.
func lastWordBreak(text []byte, from int) int {
	for at := len(text); at > from; {
		if at = from + bytes.LastIndexByte(text[from:at], ' '); at < from {
			break
		}
		before, _ := utf8.DecodeLastRune(text[:at])
		if after, _ := utf8.DecodeRune(text[at+1:]); unicode.IsLetter(before) && unicode.IsLetter(after) {
			return at
		}
	}
	return 0
}
