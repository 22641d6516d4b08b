package rows

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

const (
	delimiters  = ",;\t| " // in the order of preference
	headerReach = 50       // how many rows may hold the header
)

// A header names the columns of a delimited file.
type header struct {
	dialect
	names []string
	line  int // 0 if the names are not in the file
	// rowNames means that each row begins with a cell that has no name, as R writes it.
	rowNames bool
}

// A sample is the first rows of a file, as one dialect cuts them.
type sample struct {
	dialect
	rows  [][]string
	lines []int
}

func (d dialect) sampleOf(head []string) sample {
	s, r := sample{dialect: d}, d.readerOf(head)
	for len(s.rows) < headerReach {
		cells, line, err := r.read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil && filled(cells) > 0 { // a title need not be CSV
			s.rows, s.lines = append(s.rows, cells), append(s.lines, line)
		}
	}
	return s
}

// withWidth counts the rows of n cells.
func (s sample) withWidth(n int) (count int) {
	for _, row := range s.rows {
		if len(row) == n {
			count++
		}
	}
	return count
}

// samplesOf cuts a head by each delimiter. That which the file's name suggests comes first.
func samplesOf(name string, head []string) (all []sample) {
	for _, delimiter := range []byte(delimiters) {
		s := dialect{delimiter: delimiter}.sampleOf(head)
		if delimiter == '\t' {
			if plain := (dialect{'\t', true}).sampleOf(head); len(plain.rows) > len(s.rows) && !isQuoted(s.readerOf(head)) {
				s = plain
			}
		}
		if delimiter == '\t' && extensionOf(name) == ".tsv" {
			all = slices.Insert(all, 0, s)
		} else {
			all = append(all, s)
		}
	}
	return all
}

// isQuoted reports whether all the quotes of a tab-separated text enclose cells, but for those of a title.
func isQuoted(r *cellReader) bool {
	inTitle, hasColumns := false, false
	for {
		cells, _, err := r.read()
		switch {
		case err == nil:
			hasColumns = hasColumns || len(cells) > 1
		case !errors.Is(err, errQuote):
			return hasColumns || !inTitle
		case hasColumns || strings.Contains(strings.TrimRight(r.text, "\t"), "\t") || r.text == "":
			return false
		default:
			inTitle = true
		}
	}
}

func findHeader(file *File, head []string, opts Options) (header, error) {
	samples := samplesOf(file.Path, head)
	if opts.Columns != nil {
		return givenHeader(file, samples, opts)
	}
	s, at := byNames(samples, opts.Expected)
	known := at >= 0
	if !known {
		s, at = byShape(samples)
	}
	if at < 0 {
		return header{}, fmt.Errorf("%s has no header; want a row that names the columns", file.Name)
	}
	h := header{dialect: s.dialect, line: s.lines[at], rowNames: s.hasRowNames(at, head)}
	for _, cell := range s.rows[at] {
		h.names = append(h.names, Tidy(cell))
	}
	switch {
	case known && slices.ContainsFunc(s.rows[:at], func(row []string) bool { return filled(row) >= max(filled(h.names), 2) }):
		return h, fmt.Errorf("%s has what looks like data above its header in row %d; move or remove it", file.Name, h.line)
	case (!known || opts.DoubtHeader) && s.isData(at):
		return h, fmt.Errorf("%s seems to have no header, since row %d (%.60s) is like the rows below it; add one, or name the columns with columns = [...] (for init, --columns A,B,C)",
			file.Name, h.line, strings.Join(h.names, string(h.delimiter)))
	}
	return h, nil
}

// givenHeader finds the delimiter that gives most rows a cell for each of the columns.
func givenHeader(file *File, samples []sample, opts Options) (best header, err error) {
	required := slices.DeleteFunc(slices.Clone(opts.Columns), func(name string) bool { return IndexOf(opts.Optional, name) >= 0 })
	most := 0
	for _, names := range [][]string{opts.Columns, required} {
		for _, s := range samples {
			// Any text has spaces, so it takes a number in the last row to make them delimiters.
			if n := s.withWidth(len(names)); n > most && (s.delimiter != ' ' || n == len(s.rows) && slices.ContainsFunc(s.rows[n-1], isNumber)) {
				best, most = header{dialect: s.dialect, names: names}, n
				if sameNames(s.rows[0], names) {
					best.line = s.lines[0]
				}
			}
		}
		if 2*most > len(samples[0].rows) {
			break
		}
	}
	if s, at := byShape(samples); most == 0 && at >= 0 {
		return best, fmt.Errorf("%s, row %d: has %d cells, but columns names %d", file.Name, s.lines[at], len(s.rows[at]), len(opts.Columns))
	} else if most == 0 {
		best = header{dialect: samples[0].dialect, names: opts.Columns}
	}
	return best, nil
}

// byNames returns the first row with the most of the expected names, or -1. One of a single cell is the last resort.
func byNames(samples []sample, expected []string) (best sample, at int) {
	wanted := map[string]bool{}
	for _, name := range expected {
		wanted[NameKey(name)] = true
	}
	at, top := -1, []int{0, 2}
	for _, s := range samples {
		for i, row := range s.rows {
			// Any title has spaces.
			if s.delimiter == ' ' && (i+1 == len(s.rows) || len(s.rows[i+1])-len(row) != 0 && len(s.rows[i+1])-len(row) != 1) {
				continue
			}
			known := map[string]bool{}
			for _, cell := range row {
				if key := NameKey(cell); wanted[key] {
					known[key] = true
				}
			}
			if rank := []int{len(known), min(filled(row), 2)}; slices.Compare(rank, top) > 0 {
				best, at, top = s, i, rank
			}
		}
	}
	return best, at
}

// byShape returns the first full row of the width that most rows have, or -1 if there are no rows.
func byShape(samples []sample) (best sample, at int) {
	at, most := -1, 0
	for _, s := range samples {
		for i, row := range s.rows {
			n := s.withWidth(len(row))
			if n > most && filled(row) >= max(2, len(row)/2) && 2*n > len(s.rows) && (s.delimiter != ' ' || n == len(s.rows) && most == 0) {
				best, at, most = s, i, n
			}
		}
	}
	if at == 1 && len(best.rows[0]) == len(best.rows[1])-1 && filled(best.rows[0]) >= 2 {
		at = 0 // the rows may have names
	}
	if at >= 0 {
		return best, at
	}
	// The rows are uneven, or of one column, and the first tells which.
	best = slices.MaxFunc(samples[:len(samples)-1], func(a, b sample) int { return cmp.Compare(a.firstWidth(), b.firstWidth()) })
	return best, min(len(best.rows), 1) - 1
}

func (s sample) firstWidth() int {
	if len(s.rows) == 0 {
		return 0
	}
	return len(s.rows[0])
}

// hasRowNames reports whether the rows below a header have one more cell, which counts them or is in quotes like the header.
func (s sample) hasRowNames(at int, head []string) bool {
	quoted := func(i int) bool { return strings.HasPrefix(head[s.lines[i]-1], `"`) }
	seen := map[string]bool{}
	for i := at + 1; i < len(s.rows); i++ {
		row := s.rows[i]
		if len(row) != len(s.rows[at])+1 || seen[row[0]] || row[0] != strconv.Itoa(i-at) && (!quoted(at) || !quoted(i)) {
			return false
		}
		seen[row[0]] = true
	}
	return len(seen) >= 2 && slices.ContainsFunc(s.rows[at+1:], func(row []string) bool { return row[len(row)-1] != "" })
}

// isData reports whether a row is like those below it: a number above each column of
// numbers, and above each other column a word that recurs in it. Names such as 0, 1, 2
// or 2023, 2024 are numbers too, so it takes such a word, a fraction or a repeat to tell.
func (s sample) isData(at int) bool {
	below, telling, seen := s.rows[at+1:], false, map[string]bool{}
	for i, cell := range s.rows[at] {
		has := func(test func(string) bool) bool {
			return slices.ContainsFunc(below, func(row []string) bool { return i < len(row) && test(row[i]) })
		}
		switch {
		case strings.TrimSpace(cell) == "":
		case isNumber(cell) && has(isNumber):
			telling = telling || strings.ContainsAny(cell, ".,") || seen[cell]
			seen[cell] = true
		case !has(isNumber) && has(func(other string) bool { return other == cell }):
			telling = true
		default:
			return false
		}
	}
	return telling && !slices.ContainsFunc(below, func(row []string) bool { return len(seen) == 0 && sameNames(row, s.rows[at]) })
}

func isNumber(cell string) bool {
	_, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(cell), ",", ".", 1), 64)
	return err == nil
}

func sameNames(a, b []string) bool {
	return slices.EqualFunc(a, b, func(a, b string) bool { return strings.EqualFold(Tidy(a), Tidy(b)) })
}
