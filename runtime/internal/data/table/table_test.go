package table

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
	"golang.org/x/text/encoding/unicode"

	"github.com/lingo/lingo/runtime/internal/data/rows"
)

const clean = "size,town,price\n1.5,Köln,1000\n,Bonn,2000\n3.5,,3000\n"

func write(t testing.TB, content string) string {
	t.Helper()
	name := filepath.Join(t.TempDir(), "t.txt")
	if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return name
}

func expecting(names ...string) Options { return Options{Options: rows.Options{Expected: names}} }

func tableOf(t *testing.T, content string) *Table {
	t.Helper()
	table, err := Read(write(t, content), expecting("y"))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

// samples returns each row's inputs, followed by its label.
func samples(name string) (all [][]float32, err error) {
	t, err := Read(name, expecting("price"))
	if err != nil {
		return nil, err
	}
	rows := make([]int, t.Len())
	for i := range rows {
		rows[i] = i
	}
	facts, err := t.Fit(Spec{Label: "price", Regression: true}, rows)
	if err != nil {
		return nil, err
	}
	saved, err := json.Marshal(facts)
	if err != nil {
		return nil, err
	}
	if facts, err = ParseFacts(saved); err != nil {
		return nil, err
	}
	features, err := facts.Encoder(false).Encode(t)
	if err != nil {
		return nil, err
	}
	labels, err := facts.Labels(t)
	for row, label := range labels {
		inputs := make([]float32, facts.Width())
		features.Fill(inputs, row)
		all = append(all, append(inputs, float32(label)))
	}
	return all, err
}

func cleanParquet(t testing.TB) string {
	type row struct {
		Size  *float64 `parquet:"size"`
		Town  *string  `parquet:"town,dict"`
		Price int64    `parquet:"price,decimal(2:10),snappy"`
	}
	var b bytes.Buffer
	rows := []row{{new(1.5), new("Köln"), 1000_00}, {nil, new("Bonn"), 2000_00}, {new(3.5), nil, 3000_00}}
	if err := parquet.Write(&b, rows, parquet.MaxRowsPerRowGroup(2)); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func savedForms(t testing.TB) map[string]string {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	if err != nil {
		t.Fatal(err)
	}
	return map[string]string{
		"clean":        clean,
		"German":       "size;town;price\n1,5;Köln;1.000\nNA;Bonn;2.000\n3,5;;3.000\n",
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":           strings.ReplaceAll(clean, "\n", "\r"),
		"Windows-1252": strings.ReplaceAll(clean, "ö", "\xf6"),
		"UTF-16 TSV":   utf16,
		"quoted":       strings.NewReplacer("1000", `"1,000"`, "Bonn", `"Bonn"`).Replace(clean),
		"title":        "Flats \"2024\"\nprice,,\n\n" + clean,
		"empty rows":   strings.ReplaceAll(clean, "\n", "\n\n,,\n"),
		"empty column": strings.ReplaceAll(clean, "\n", ",\n"),
		"header":       strings.Replace(clean, "size,town,price", " Size ,TOWN, Price\u00a0", 1),
		"spaces":       "  size town  price\n1.5 Köln\t1000\nNA  \"Bonn\" 2000 \n3.5 \"\" 3000\n",
		"R":            "\"size\" \"town\" \"price\"\n\"a\" 1.5 \"Köln\" 1000\n\"b\" NA \"Bonn\" 2000\n\"c\" 3.5 \"\" 3000\n",
		"row numbers":  "size,town,price\n1,1.5,Köln,1000\n2,,Bonn,2000\n3,3.5,,3000\n",
		"JSON":         `[{"size": 1.5, "town": "Köln", "price": 1000}, {"price": 2e3, "town": "Bonn"}, {"size": "3.5", "town": null, "price": 3000}]`,
		"Parquet":      cleanParquet(t),
	}
}

func TestEverySavedFormGivesTheSameSamples(t *testing.T) {
	want := [][]float32{ // size, whether it is missing, Bonn, Köln, price
		{-1, 0, 0, 1, 1000},
		{0, 1, 1, 0, 2000},
		{1, 0, 0, 0, 3000},
	}
	for name, content := range savedForms(t) {
		got, err := samples(write(t, content))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestBadTablesNameTheCause(t *testing.T) {
	for content, want := range map[string]string{
		"":                              "has no header",
		"a,cost\n1,2\n":                 `has no column "price"`,
		"a,price\n1,2\n\n3o,4\n":        `t.txt, row 4, column "a": got "3o", want a number`,
		"a,price\n1%,2\n":               `row 2, column "a": got "1%"`,
		"a,price\n1,2\n1e99,2\n":        `row 3, column "a"`,
		"a,price\n1,\n":                 `row 2, column "price": the label is missing`,
		"a;price\n1;1.234\n":            `"1.234" may be 1.234 or 1234`,
		"a;price\n1;1,5\n1;2.5\n":       `row 3, column "price": got "2.5"`,
		"a,price\n1,2,5\n":              "row 2: has 3 cells",
		"a,price\n1\n":                  `row 2: ends before the column "price"`,
		"a,price\n\"1,2\n3,4\n":         "row 2: has a stray or unclosed quote",
		"a,A,price\n1,2,3\n":            `two columns named "a"`,
		",a,price\n0,1,2\n":             "no name for its column 1",
		"1,2\na,price\n3,4\n":           "data above its header",
		"a,price\n1,2\na,price\n":       "row 3: repeats the header",
		"\ufeffa,price\nö,1\n\xf6,2\n":  "t.txt:3: invalid UTF-8",
		"a,price\nx,1\nTotal,1\n":       `row 3, column "a": "Total" looks like a row of totals`,
		"PK\x03\x04":                    "save its table as CSV",
		cleanParquet(t)[:100] + "PAR1 ": "is damaged",
	} {
		if _, err := samples(write(t, content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

func TestMeansComeFromTheGivenRowsAlone(t *testing.T) {
	got, err := tableOf(t, "x,y\n1,10\n3,9\n500,2.0\n").Fit(Spec{Label: "y"}, []int{0, 1})
	want := &Facts{Version: 1, Label: Column{Name: "y", Categories: []string{"2", "9", "10"}}, Features: []Column{{Name: "x", Mean: 2, Deviation: 1}}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestSpellingsOfAWordAreOneCategory(t *testing.T) {
	got, err := tableOf(t, "x\nUlm\nULM\nulm.\nＵｌｍ\nm\nM\n3.0\n3\n").categories("x")
	if diff := cmp.Diff([]string{"M", "m", "Ulm", "3"}, got.Names()); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func FuzzRead(f *testing.F) {
	for _, content := range savedForms(f) {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		all, err := samples(write(t, content))
		if err != nil {
			return
		}
		for _, sample := range all {
			for _, x := range sample {
				if math.IsNaN(float64(x)) || math.IsInf(float64(x), 0) {
					t.Fatalf("got the sample %v", sample)
				}
			}
		}
	})
}

func inputsOf(t *testing.T, facts *Facts, table *Table) (all [][]float32) {
	t.Helper()
	features, err := facts.Encoder(false).Encode(table)
	if err != nil {
		t.Fatal(err)
	}
	for row := range features.Len() {
		all = append(all, make([]float32, facts.Width()))
		features.Fill(all[row], row)
	}
	return all
}

func TestAColumnThatNeverVariedHasNoEffect(t *testing.T) {
	facts, err := tableOf(t, "lot,site,y\n500,north,a\n500,north,b\n").Fit(Spec{Label: "y"}, []int{0, 1})
	if err != nil {
		t.Fatal(err)
	}
	got := inputsOf(t, facts, tableOf(t, "lot,site,y\n500,north,\n900,south,\n"))
	if diff := cmp.Diff([][]float32{{0, 1}, {0, 1}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAStreamGivesTheRowsOfTheTable(t *testing.T) {
	// Only the last row shows that the comma is a decimal mark.
	name := write(t, "x;y\n"+strings.Repeat("1,250;a\n2,500;b\n", 20_000)+"0,5;a\n")
	whole, err := Read(name, expecting("y"))
	if err != nil {
		t.Fatal(err)
	}
	stream, err := Open(name, expecting("y"))
	if err != nil {
		t.Fatal(err)
	}
	facts := &Facts{Features: []Column{{Name: "x", Deviation: 1}}}
	var got [][]float32
	parts := 0
	err = stream.Each(32, func(part *Table) error {
		got, parts = append(got, inputsOf(t, facts, part)...), parts+1
		return nil
	})
	if err != nil || parts < 2 || got[0][0] != 1.25 || !slices.EqualFunc(got, inputsOf(t, facts, whole), slices.Equal) {
		t.Errorf("got %d rows in %d parts, beginning %v, and the error %v", len(got), parts, got[0], err)
	}
}

func TestParquetTextFollowsTheDecimalMarkAndTheIndexIsLeftOut(t *testing.T) {
	type row struct {
		Text   string  `parquet:"text"`
		Number float64 `parquet:"number"`
		Index  int64   `parquet:"row"`
		Y      int64   `parquet:"y,decimal(2:10)"`
	}
	var b bytes.Buffer
	if err := parquet.Write(&b, []row{{"1,250", 1.25, 7, 150}, {"1.000", 1000, 3, 200}}, parquet.KeyValueMetadata("pandas", `{"index_columns": ["row"]}`)); err != nil {
		t.Fatal(err)
	}
	table, err := Read(write(t, b.String()), Options{Decimal: ","})
	if err != nil {
		t.Fatal(err)
	}
	got, err := table.Fit(Spec{Label: "y"}, []int{0, 1})
	want := &Facts{Version: 1, Label: Column{Name: "y", Categories: []string{"1.5", "2"}}, Features: []Column{{Name: "text", Mean: 500.625, Deviation: 499.375}, {Name: "number", Mean: 500.625, Deviation: 499.375}}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	// Saved runs name such classes by their digits and scale.
	saved := &Facts{Label: Column{Name: "y", Categories: []string{"200e-2", "150e-2"}}}
	if labels, err := saved.Labels(table); err != nil || !slices.Equal(labels, []float64{1, 0}) {
		t.Errorf("got the labels %v and the error %v", labels, err)
	}
}

func FuzzSuggest(f *testing.F) {
	f.Add("id,day,kids,price\n1,2024-01-01,3+,NA\n2,May 3 2024,1,EU\n3,,01,AS\n")
	f.Fuzz(func(t *testing.T, content string) {
		table, err := Read(write(t, content), expecting("price"))
		if err != nil {
			return
		}
		if _, err := table.DropUnlabelled("price", nil); err != nil {
			return
		}
		if s, err := table.Suggest("price"); err == nil && (len(s.Features) == 0 || s.Regression == (len(s.Classes) > 1)) {
			t.Errorf("got %+v, want features, and classes or a quantity", s.Spec)
		}
	})
}
