package rows

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lingo/lingo/internal/charset"
	"github.com/lingo/lingo/runtime/internal/data/dataset"
	"github.com/lingo/lingo/runtime/internal/data/text"
)

// EachAligned calls visit with a row for each line of text files, which are given as a
// pattern for each column. The patterns' first files go together, and so on.
func EachAligned(patterns map[string]string, encoding charset.Encoding, visit func(Row) error) error {
	columns := slices.Sorted(maps.Keys(patterns))
	var groups [][]string
	for i, column := range columns {
		names, err := dataset.Glob(patterns[column])
		if err != nil {
			return err
		}
		if i == 0 {
			groups = make([][]string, len(names))
		}
		if len(names) != len(groups) {
			return fmt.Errorf("%s matches %d files, but %s matches %d; aligned files come in equal numbers", patterns[column], len(names), patterns[columns[0]], len(groups))
		}
		for j, name := range names {
			groups[j] = append(groups[j], name)
		}
	}
	for _, names := range groups {
		if err := eachLineOf(names, columns, encoding, visit); err != nil {
			return err
		}
	}
	return nil
}

func eachLineOf(names, columns []string, encoding charset.Encoding, visit func(Row) error) error {
	scanners := make([]*text.Scanner, len(names))
	for i, name := range names {
		s, err := text.Open(name, encoding)
		if err != nil {
			return err
		}
		defer s.Close() //nolint:errcheck // it is only read
		scanners[i] = s
	}
	file := &File{Path: names[0], Name: strings.Join(names, " and ")}
	for line := 1; ; line++ {
		row := Row{Value{Kind: Dict, Keys: columns}, file, line}
		var ended, goesOn *text.Scanner
		for _, s := range scanners {
			switch {
			case s.Scan():
				if row.Items = append(row.Items, TextOf(string(s.Bytes()))); len(s.Bytes()) > 0 {
					goesOn = s
				}
			case s.Err() != nil:
				return s.Err()
			default:
				ended = s
			}
		}
		switch {
		case len(row.Items) == 0:
			return nil
		case ended == nil:
			if err := visit(row); err != nil {
				return err
			}
		case goesOn != nil:
			for goesOn.Scan() { // to count its lines
			}
			return cmp.Or(goesOn.Err(), fmt.Errorf("%s has %d lines, but %s has %d; aligned files need a line each for every row",
				ended.Name(), ended.Line(), goesOn.Name(), goesOn.Line()))
		}
	}
}
