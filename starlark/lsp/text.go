package lsp

import (
	"net/url"
	"path/filepath"
	"strings"
	"unicode/utf16"

	"go.lsp.dev/protocol"
)

// cutLine returns the first line of text, and what follows its ending.
func cutLine(text string) (line, rest string, ended bool) {
	i := strings.IndexAny(text, "\r\n")
	if i < 0 {
		return text, "", false
	}
	if strings.HasPrefix(text[i:], "\r\n") {
		return text[:i], text[i+2:], true
	}
	return text[:i], text[i+1:], true
}

// offsetOf returns the byte at a position. One beyond its line means the line's end.
func offsetOf(text string, at protocol.Position) int {
	rest := text
	for n := uint32(0); n < at.Line && rest != ""; n++ {
		_, rest, _ = cutLine(rest)
	}
	start, units := len(text)-len(rest), 0
	line, _, _ := cutLine(rest)
	for i, r := range line {
		if units >= int(at.Character) {
			return start + i
		}
		units += utf16.RuneLen(r)
	}
	return start + len(line)
}

func positionOf(text string, offset int) (at protocol.Position) {
	line, rest, ended := cutLine(text[:offset])
	for ; ended; at.Line++ {
		line, rest, ended = cutLine(rest)
	}
	for _, r := range line {
		at.Character += uint32(utf16.RuneLen(r))
	}
	return at
}

func rangeOf(text string, start, end int) protocol.Range {
	return protocol.Range{Start: positionOf(text, start), End: positionOf(text, end)}
}

// pathOf returns the file that a URI names. A buffer that is no file, such as
// untitled:1, counts as one in the working directory.
func pathOf(uri string) string {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "file" {
		return url.QueryEscape(uri)
	}
	path := u.Path
	if drive := strings.TrimPrefix(path, "/"); hasDrive(drive) {
		path = strings.ToUpper(drive[:1]) + drive[1:] // editors differ on its case
	} else if u.Host != "" && u.Host != "localhost" {
		path = "//" + u.Host + path
	}
	return filepath.Clean(filepath.FromSlash(path))
}

func uriOf(path string) string {
	u := url.URL{Scheme: "file", Path: filepath.ToSlash(path)}
	if share, ok := strings.CutPrefix(u.Path, "//"); ok {
		u.Host, u.Path, _ = strings.Cut(share, "/")
	} else if !hasDrive(u.Path) {
		if abs, err := filepath.Abs(path); err == nil {
			u.Path = filepath.ToSlash(abs)
		}
	}
	u.Path = "/" + strings.TrimPrefix(u.Path, "/")
	return u.String()
}

func hasDrive(path string) bool { return len(path) > 2 && path[1:3] == ":/" }
