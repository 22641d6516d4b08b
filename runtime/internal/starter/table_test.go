package starter

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/model"
	"github.com/lingo/lingo/starlark/format"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tableOf returns 60 rows of a column x of noise, and the given columns c and y.
func tableOf(c, y func(row int) any) string {
	content, random := "x\tc\ty\n", rand.New(rand.NewPCG(1, 2))
	for row := range 60 {
		content += fmt.Sprintf("%.4f\t%v\t%v\n", random.NormFloat64(), c(row), y(row))
	}
	return content
}

func cycle(cells ...any) func(int) any { return func(row int) any { return cells[row%len(cells)] } }

// start runs init, and returns its config without white space, its notes, and the fitted model.
func start(t *testing.T, content string, opts TableOptions) (config, notes string, m *model.Model) {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "t.txt"), []byte(content), 0o666))
	path, all, err := FromTable(dir, filepath.Join(dir, "t.txt"), "y", opts)
	must(t, err)
	source, err := os.ReadFile(path)
	must(t, err)
	if formatted, err := format.Source(path, source); err != nil || string(formatted) != string(source) {
		t.Errorf("the config is not formatted (%v):\n%s", err, source)
	}
	c, err := model.Open(path, model.Options{})
	must(t, err)
	m, err = c.Build()
	must(t, err)
	m, err = m.Fit()
	must(t, err)
	return strings.Join(strings.Fields(string(source)), ""), strings.Join(all, "\n"), m
}

// firstInputs returns the first input of each of a split's samples.
func firstInputs(t *testing.T, m *model.Model, split string) (all []float32) {
	t.Helper()
	s, err := m.Tasks.Root.Input[split].Open(m.Root.InputLimits())
	must(t, err)
	must(t, s.Start(input.Pass{}))
	for b := (input.Batch{}); s.Read(&b) == nil; {
		for row := range slices.Chunk(b.Features[0].Data, b.Features[0].Shape[1]) {
			all = append(all, row[0])
		}
	}
	must(t, s.Close())
	return all
}

func TestWhatAColumnBecomes(t *testing.T) {
	const leftOut, number, category = `FEATURES=["x",]CLASSES`, `FEATURES=["x","c",]CLASSES`, `CATEGORICAL=["c",]`
	day := func(layout string) func(int) any { return func(row int) any { return fmt.Sprintf(layout, 10+row%5) } }
	for name, c := range map[string]struct {
		cell         func(int) any
		config, note string
	}{
		"a counter":               {func(row int) any { return row + 1 }, leftOut, "count or name the rows"},
		"a shuffled counter":      {func(row int) any { return 5000 + row*7%60 }, leftOut, "count or name the rows"},
		"a counter with a repeat": {func(row int) any { return max(row, 1) }, leftOut, "count or name the rows"},
		"a counter with a blank":  {func(row int) any { return strings.TrimPrefix(fmt.Sprint(row), "0") }, leftOut, "count or name the rows"},
		"a counter of pairs":      {func(row int) any { return row / 2 }, leftOut, "count or name the rows"},
		"names of pairs":          {func(row int) any { return fmt.Sprint("P", row/2) }, leftOut, "look like names"},
		"sorted ratings":          {func(row int) any { return row / 12 }, number, ""},
		"days without a year":     {day("%d-May"), leftOut, "holds dates"},
		"months":                  {func(row int) any { return fmt.Sprint("2024-0", 1+row%5) }, leftOut, "holds dates"},
		"a counter with gaps":     {func(row int) any { return 4*row + row%3 }, leftOut, "count or name the rows"},
		"account numbers":         {func(row int) any { return 4_000_000_000 + row*row*7919%100_003 }, leftOut, "count or name the rows"},
		"names":                   {func(row int) any { return fmt.Sprint("user", row) }, leftOut, "look like names"},
		"prices that differ":      {func(row int) any { return 90_000 + row*row*7919%100_003 }, number, ""},
		"a constant":              {cycle(7), leftOut, "one value only"},
		"postcodes":               {cycle("01067", "20095", "80331"), category, "leading zeros"},
		"grades":                  {cycle(0, 1, 2, "3 or more"), category, "a few numbers and other values"},
		"versions":                {cycle("1.2.3", "1.3.0", "2.0.1"), category, ""},
		"ISO dates":               {day("2023-05-%d"), leftOut, "holds dates"},
		"timestamps":              {day("2023-05-%dT08:00:00+02:00"), leftOut, "predicts the future"},
		"American dates":          {day("5/%d/23 8:00 PM"), leftOut, "holds dates"},
		"German dates":            {day("%d.05.2023"), leftOut, "holds dates"},
		"dates in words":          {day("Mon, May %dth, 2023"), leftOut, "holds dates"},
		"Excel's dates":           {day("%d-May-23"), leftOut, "holds dates"},
		"packed dates":            {day("202305%d"), leftOut, "holds dates"},
		"prose":                   {func(row int) any { return fmt.Sprint("the food was good and the bill was ", row) }, `TextFeature(column="c"`, "is text"},
	} {
		config, notes, _ := start(t, tableOf(c.cell, cycle("p", "q")), TableOptions{})
		if !strings.Contains(config, c.config) || !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
			t.Errorf("%s: got the notes %q and\n%s\nwant %q and %s", name, notes, config, c.note, c.config)
		}
	}
}

func TestWhatALabelBecomes(t *testing.T) {
	for _, c := range []struct {
		cell         func(int) any
		config, note string
	}{
		{func(row int) any { return fmt.Sprintf("%02d", row%30) }, `CLASSES=["00","01","02"`, "leading zeros"},
		{func(row int) any { return row % 30 }, "Regressor(", ""},
		{cycle("EMEA", "NA", "APAC", ""), `CLASSES=["NA","APAC","EMEA",]`, "no label, 15 of 60"},
		{cycle("YES", "NA", "NO"), `CLASSES=["NO","YES",]`, "no label, 20 of 60"},
		{cycle("red", "NA", "blue"), "drop_unlabelled=True", "no label, 20 of 60"},
		{cycle(1, 2, 3, ">3"), `">3"`, "taken for classes"},
		{cycle(`a"b\`, "{{.}}"), `CLASSES=["a\"b\\","{{.}}",]`, ""},
	} {
		config, notes, m := start(t, tableOf(cycle(1, 2, 5, 9, 4, 3, 3), c.cell), TableOptions{})
		if !strings.Contains(config, c.config) || !strings.Contains(notes, c.note) || len(firstInputs(t, m, "test")) == 0 {
			t.Errorf("got the notes %q and\n%s\nwant %q and %s", notes, config, c.note, c.config)
		}
	}
}

func TestOptionsReachTheConfig(t *testing.T) {
	content := strings.Repeat("1.234;\xe4\xe0\n2.500;\xed\xe5\xf2\n", 3)
	config, _, _ := start(t, content, TableOptions{Columns: []string{"x", "y"}, Encoding: "windows-1251", Decimal: ","})
	if want := `CLASSES=["да","нет",]`; !strings.Contains(config, want) {
		t.Errorf("got\n%s\nwant %s", config, want)
	}
	if _, notes, _ := start(t, "x,y\n1.5,\xca\xc7\n2.5,\xb7\xf1\n3.5,\xca\xc7\n", TableOptions{}); !strings.Contains(notes, "t.txt:2 is not UTF-8") || !strings.Contains(notes, "set encoding") {
		t.Errorf("GBK: got the notes %q", notes)
	}
}

func TestEqualRowsStayTogetherAndKeepTheirSide(t *testing.T) {
	header, rows, _ := strings.Cut(tableOf(cycle("a", "b", "c"), cycle("p", "q")), "\n")
	_, _, m := start(t, header+"\n"+rows+rows+strings.ReplaceAll(rows, "\tp", "\tp "), TableOptions{})
	train, test := firstInputs(t, m, "train"), firstInputs(t, m, "test")
	if len(train)+len(test) != 180 || len(test) < 30 || len(test) > 42 || slices.ContainsFunc(test, func(x float32) bool { return slices.Contains(train, x) }) {
		t.Fatalf("got %d rows to train on and %d to test, want a fifth of 180 held out, and none on both sides", len(train), len(test))
	}
	file, err := os.OpenFile(filepath.Join(m.Dir, "t.txt"), os.O_APPEND|os.O_WRONLY, 0)
	must(t, err)
	_, err = file.WriteString("9\ta\tp\n8\tb\tq\n7\tc\tp\n")
	must(t, err)
	must(t, file.Close())
	if grown := firstInputs(t, m, "test"); len(grown) > len(test)+3 || !slices.Equal(grown[:len(test)], test) {
		t.Error("adding rows has changed the test")
	}
}
