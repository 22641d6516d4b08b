package inputs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/rows"
	"github.com/lingo/lingo/runtime/internal/data/table"
)

// dataError places an error of the files at file_pattern. That of a transform has its place.
func (r *Records) dataError(err error) error {
	if _, placed := errors.AsType[*params.Error](err); placed || err == nil {
		return err
	}
	return r.Errorf("file_pattern", "%v", err)
}

func columnsOf(features []Feature) (columns []string) {
	for _, f := range features {
		columns = append(columns, f.base().column())
		if t, ok := f.(*TextFeature); ok && cmp.Or(t.Pair, t.Prompt) != "" {
			columns = append(columns, cmp.Or(t.Pair, t.Prompt))
		}
	}
	return columns
}

// options says how to read files for some columns, of which a transform may need others.
func (r *Records) options(columns []string) rows.Options {
	opts := rows.Options{Columns: r.Columns, Encoding: r.Encoding}
	if len(r.Transforms) == 0 {
		opts.Expected, opts.Only = columns, columns
	}
	return opts
}

// each calls visit with every transformed row, and whether it is beyond the portion. It
// returns how many it has dropped for lack of a label.
func (r *Records) each(alsoHeldOut bool, visit func(row rows.Row, heldOut bool) error) (dropped int, err error) {
	err = r.eachStored(func(row rows.Row) error {
		held, err := r.holds(row)
		if err != nil || !held && !alsoHeldOut {
			return err
		}
		return transform(r.Transforms, row, func(row rows.Row) error {
			if r.DropUnlabelled && r.isUnlabelled(row) {
				dropped++
				return nil
			}
			return visit(row, !held)
		})
	})
	return dropped, r.dataError(err)
}

func (r *Records) isUnlabelled(row rows.Row) bool {
	cell, _ := row.Get(r.Features[input.Labels].base().column()) // an object of JSON may lack it
	return cell.IsScalar() && table.IsMissingLabel(rows.Tidy(cell.String()), r.ClassNames())
}

func (r *Records) eachStored(stored func(rows.Row) error) error {
	if pattern, one := r.FilePattern[""]; one {
		opts := r.options(append(columnsOf(r.features), r.PortionBy...))
		if r.Portion != nil && r.PortionBy == nil {
			opts.Only = nil
		}
		return rows.Each(pattern.Path(), opts, stored)
	}
	patterns := map[string]string{}
	for column, pattern := range r.FilePattern {
		patterns[column] = pattern.Path()
	}
	return rows.EachAligned(patterns, r.Encoding, stored)
}

func transform(transforms []rows.Transform, row rows.Row, visit func(rows.Row) error) error {
	if len(transforms) == 0 {
		return visit(row)
	}
	made, err := transforms[0].Apply(row)
	for i := 0; i < len(made) && err == nil; i++ {
		err = transform(transforms[1:], made[i], visit)
	}
	return err
}

// holds reports whether a stored row is in the portion. So all that a transform makes of it stays together.
func (r *Records) holds(row rows.Row) (bool, error) {
	if r.Portion == nil {
		return true, nil
	}
	key, err := PortionKey(row, r.PortionBy)
	return err == nil && r.Holds(key), err
}

// PortionKey returns what decides the portion of a row of [Records]: the cells of some columns, or for nil of all.
func PortionKey(row rows.Row, columns []string) ([]byte, error) {
	var cells []string
	add := func(column string, cell rows.Value) {
		if key := appendKey(nil, cell); key != nil {
			cells = append(cells, rows.NameKey(column)+"="+string(key))
		}
	}
	for _, column := range columns {
		cell, err := cellOf(row, column)
		if err != nil {
			return nil, err
		}
		add(column, cell)
	}
	for i, column := range row.Keys {
		if columns == nil && column != "" && !slices.Contains(row.File.Index, column) {
			add(column, row.Items[i])
		}
	}
	slices.Sort(cells)
	return []byte(strings.Join(cells, "")), nil
}

// appendKey spells a value alike for every format that can store it.
func appendKey(key []byte, v rows.Value) []byte {
	for _, item := range v.Items {
		key = appendKey(key, item)
	}
	text := strings.TrimSpace(v.String())
	if x, err := strconv.ParseFloat(text, 64); err == nil {
		text = strconv.FormatFloat(x, 'g', -1, 64)
	}
	if text == "" {
		return key
	}
	return append(append(key, text...), 0)
}

func cellOf(row rows.Row, column string) (rows.Value, error) {
	i := slices.Index(row.Keys, column)
	if i < 0 {
		i = rows.IndexOf(row.Keys, column)
	}
	switch {
	case i < 0:
		return rows.Value{}, row.Errorf("has no column %q%s", column, cmp.Or(params.DidYouMean(column, row.Keys), "; it has "+row.DescribeColumns()))
	case slices.Contains(row.Keys[i+1:], row.Keys[i]):
		return rows.Value{}, fmt.Errorf("%s has two columns named %q; rename one", row.File.Name, column)
	}
	return row.Items[i], nil
}

// eachNew calls visit once for each row of a file to predict for, which may lack
// the columns of the features that are not needed.
func (r *Records) eachNew(path string, needed []Feature, visit func(rows.Row) error) (err error) {
	spare := slices.DeleteFunc(slices.Clone(r.features), func(f Feature) bool { return rows.IndexOf(columnsOf(needed), f.base().column()) >= 0 })
	found := false
	defer func() {
		if err == nil && !found {
			err = fmt.Errorf("%s has no rows; a CSV or TSV file needs a header that names its columns, and rows below it", path)
		}
	}()
	stored := func(row rows.Row) error {
		made := 0
		found = true
		err := transform(r.Transforms, withPlaceholders(row, spare), func(row rows.Row) error {
			made++
			return visit(row)
		})
		if err == nil && made != 1 {
			return row.Errorf("the transforms of %s make %d rows of it, but each row needs one prediction; remove the row, or train with an evaluated split whose transforms keep every row", r.Path(), made)
		}
		return err
	}
	// Of aligned files, a single one may be all that is needed.
	aligned := slices.DeleteFunc(slices.Collect(maps.Keys(r.FilePattern)), func(column string) bool { return rows.IndexOf(columnsOf(spare), column) >= 0 })
	if len(aligned) == 1 && aligned[0] != "" {
		return rows.EachAligned(map[string]string{aligned[0]: path}, r.Encoding, stored)
	}
	opts := r.options(columnsOf(needed))
	opts.Optional = columnsOf(spare)
	if len(needed) == 1 && r.Columns == nil {
		if text, ok := needed[0].(*TextFeature); ok && text.Pair == "" && !text.hasAnswers() {
			opts.Lines = text.column()
		}
	}
	return rows.Each(path, opts, stored)
}

// withPlaceholders gives a row the columns of spare features that it lacks, since a transform may read them.
func withPlaceholders(row rows.Row, spare []Feature) rows.Row {
	for _, f := range spare {
		for _, column := range columnsOf([]Feature{f}) {
			if rows.IndexOf(row.Keys, column) < 0 {
				row.Keys, row.Items = append(slices.Clip(row.Keys), column), append(row.Items, f.placeholder(row.File))
			}
		}
	}
	return row
}
