package rows

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func write(t testing.TB, name, content string) string {
	t.Helper()
	name = filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return name
}

func spell(v Value) string {
	var parts []string
	for i, item := range v.Items {
		if parts = append(parts, spell(item)); v.Kind == Dict {
			parts[i] = v.Keys[i] + "=" + parts[i]
		}
	}
	if v.Kind == List {
		return fmt.Sprint(parts)
	}
	return v.String() + strings.Join(parts, " ")
}

func into(all *[]string) func(Row) error {
	return func(row Row) error {
		*all = append(*all, fmt.Sprintf("%d: %s", row.Number, spell(row.Value)))
		return nil
	}
}

// spelled returns each row as its number and its cells.
func spelled(name string, opts Options) (all []string, err error) {
	err = Each(name, opts, into(&all))
	return all, err
}

func TestCellsAreAsTheyAreStored(t *testing.T) {
	ab := Options{Columns: []string{"a", "b"}}
	for _, c := range []struct {
		name, content string
		opts          Options
		want          []string
	}{
		{"t.csv", "a,b\n  Two  spaces ,\"x\r\n\"\"y\"\"\"\r\nNA,e\u0301\n", Options{}, []string{"2: a=  Two  spaces  b=x\r\n\"y\"", "4: a=NA b=e\u0301"}},
		{"t.txt", "a\tb\none, two, three\t1\nfour, five, six\t0\n", Options{}, []string{"2: a=one, two, three b=1", "3: a=four, five, six b=0"}},
		{"t.csv", "Reviews\n\na;b\nx, y;1\nz;2\n", Options{}, []string{"4: a=x, y b=1", "5: a=z b=2"}},
		{"t.csv", "a\none two\nthree four\n", Options{}, []string{"2: a=one two", "3: a=three four"}},
		{"t.tsv", "a\tb\n\"x\ty\"\t1\n", Options{}, []string{"2: a=x\ty b=1"}},
		{"t.tsv", "a\tb\n\"opens\t1\ncloses\"\t2\n27\" wide\t3\n", Options{}, []string{"2: a=\"opens b=1", "3: a=closes\" b=2", "4: a=27\" wide b=3"}},
		{"t.tsv", "The \"best\" films\na\tb\n\"x\"\t1\n\"y\"\t2\n", Options{}, []string{"3: a=x b=1", "4: a=y b=2"}},
		{"t.tsv", "a\n5\" nail\n", Options{}, []string{"2: a=5\" nail"}},
		{"t.csv", "0.5,1.5\n2,3\n", Options{Expected: []string{"1.5"}}, []string{"2: 0.5=2 1.5=3"}},
		{"t.csv", "x,1\ny,2\n", ab, []string{"1: a=x b=1", "2: a=y b=2"}},
		{"t.csv", "A,B\ny,2\n", ab, []string{"2: a=y b=2"}},
		{"t.dat", " 1  2\n3\t4 \n", ab, []string{"1: a=1 b=2", "2: a=3 b=4"}},
		{"t.csv", "x y\nz\n", Options{Columns: []string{"a", "b"}, Optional: []string{"b"}}, []string{"1: a=x y", "2: a=z"}},
		{"t.csv", "x y\nz w\n", Options{Columns: []string{"a", "b"}, Optional: []string{"b"}}, []string{"1: a=x y", "2: a=z w"}},
		{"t.csv", "2023,2024\n1.5,2\n", Options{}, []string{"2: 2023=1.5 2024=2"}},
		{"t.csv", "a,b\n\xe4\xe0,1\n", Options{Encoding: "cp1251"}, []string{"2: a=да b=1"}},
		{"t.jsonl", "\ufeff{\"a\": \" x\\n\", \"b\": [1, 2.5]}\r\n\r\n{\"b\": null}", Options{}, []string{"1: a= x\n b=[1 2.5]", "3: b="}},
		{"rows", "[\n  {\n    \"a\": true\n  },\n  {\"a\": 12345678901234567890}\n]\n", Options{}, []string{"2: a=true", "5: a=12345678901234567890"}},
	} {
		got, err := spelled(write(t, c.name, c.content), c.opts)
		if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", c.content, err, diff)
		}
	}
}

func TestAQuoteFarDownMakesAllQuotesText(t *testing.T) {
	got, err := spelled(write(t, "t.tsv", "a\tb\n\"Hi\"\t0\n"+strings.Repeat("x\t1\n", 500)+"5\" nail\t2\n"), Options{})
	if err != nil || len(got) != 502 || got[0] != `2: a="Hi" b=0` {
		t.Errorf("got %d rows, beginning %.1q, and the error %v", len(got), got, err)
	}
}

func TestBadFilesNameTheLine(t *testing.T) {
	const good = "{\"a\": 1}\n"
	for _, c := range []struct{ name, content, want string }{
		{"t.jsonl", good + "{\"a\": 1\n" + good, "t.jsonl:2: is not valid JSON"},
		{"t.jsonl", strings.Repeat(good, 9000) + "\n{'a': 1}\n", "t.jsonl:9002: is not valid JSON"},
		{"t.jsonl", good + "{\"a\": NaN}\n", "t.jsonl:2: is not valid JSON"},
		{"t.jsonl", good + "{\"a\": \"cut", "t.jsonl:2: is not valid JSON"},
		{"t.jsonl", good + "oops\n" + good, "t.jsonl:2: is not valid JSON"},
		{"t.jsonl", good + "{\"a\": 1, \"a\": 2}\n", "t.jsonl:2: is not valid JSON"},
		{"t.jsonl", good + "\"text\"\n", `row 2: got "text", want an object`},
		{"t.json", "[{\"a\": 1},\n{\"a\":\n,}]", "t.json:3: is not valid JSON"},
		{"t.json", "[{\"a\": 1},\n", "t.json:1: is not valid JSON"},
		{"t.json", "{\"a\":" + strings.Repeat("[", 100_000), "is not valid JSON"},
		{"t.csv", "a,b\n1,2\ncaf\xe9,3\n", "t.csv:3: invalid UTF-8; save the file as UTF-8, or set encoding"},
		{"t.csv", "5.1,0.2,rose\n4.9,0.4,lily\n5.5,0.1,rose\n", "seems to have no header, since row 1"},
		{"t.csv", "0,0,7\n1,0,3\n", "seems to have no header"},
		{"t.csv", "a,b\n1,2\n\"3,4\n5,6\n", "row 3: has a stray or unclosed quote"},
	} {
		if _, err := spelled(write(t, c.name, c.content), Options{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %q", c.content, err, c.want)
		}
	}
	if _, err := spelled(write(t, "t.csv", "1,2,3\n4,5,6\n"), Options{Columns: []string{"a", "b"}}); err == nil || !strings.Contains(err.Error(), "has 3 cells, but columns names 2") {
		t.Errorf("too few names: got %v", err)
	}
}

func TestAlignedFilesKeepBlankLinesAndMustEndTogether(t *testing.T) {
	var got []string
	files := map[string]string{"de": write(t, "de", "eins, \"zwei\n\ndrei\n\n"), "en": write(t, "en", "one\r\nnothing\r\nthree")}
	err := EachAligned(files, "", into(&got))
	if diff := cmp.Diff([]string{`1: de=eins, "zwei en=one`, "2: de= en=nothing", "3: de=drei en=three"}, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	files["en"] = write(t, "en", "one\ntwo\n")
	if err := EachAligned(files, "", into(&got)); err == nil || !strings.Contains(err.Error(), "en has 2 lines, but "+files["de"]+" has 4") {
		t.Errorf("got %v", err)
	}
}

// fuzzFile wants whole rows, or an error that names the file.
func fuzzFile(f *testing.F, name string) {
	name = write(f, name, "")
	f.Fuzz(func(t *testing.T, content string) {
		if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
		count := 0
		err := Each(name, Options{}, func(row Row) error {
			if row.Kind != Dict || len(row.Keys) != len(row.Items) || row.Number < 1 {
				t.Errorf("got the row %+v", row)
			}
			if count++; count > 10_000 { // a few bytes of Parquet can hold any number
				return row.Errorf("enough")
			}
			return nil
		})
		if err != nil && !strings.Contains(err.Error(), name) {
			t.Errorf("got %v, want the file's name", err)
		}
	})
}

func FuzzDelimited(f *testing.F) {
	for _, content := range []string{"a,b\n1,\"x\ny\"\n", "Title\n\na\tb\n1\"\t2\n", "\"a\" \"b\"\n\"1\" 2 3\n\"2\" 4 5\n", "a;b\r1,5;2\x1a"} {
		f.Add(content)
	}
	fuzzFile(f, "t.txt")
}

func FuzzJSON(f *testing.F) {
	f.Add("{\"a\": [1, -2.5e3, {\"b\": null}]}\n{\"a\": \"\\u00e9\"}")
	f.Add("[{\"a\": true},\n{}]")
	name := write(f, "t.json", "")
	f.Fuzz(func(t *testing.T, content string) {
		if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
		_, err := spelled(name, Options{})
		if err != nil && !strings.Contains(err.Error(), name) {
			t.Errorf("got %v, want the file's name", err)
		}
		// What it takes, the standard library takes.
		for d := json.NewDecoder(strings.NewReader(strings.TrimPrefix(content, "\ufeff"))); err == nil && strings.ContainsAny(content[:1], "[{") && d.More(); {
			if err := d.Decode(new(json.RawMessage)); err != nil {
				t.Fatalf("took what is not JSON: %v", err)
			}
		}
	})
}

// FuzzCells compares with encoding/csv, on text whose line ends and spaces both leave alone.
func FuzzCells(f *testing.F) {
	f.Add("a,\"b\"\"\n,c\",\n\n\"\",d\"\n")
	f.Add("a,\"b\"\n\nc d,\n")
	f.Fuzz(func(t *testing.T, content string) {
		if strings.ContainsAny(content, "\r\x1a\t") || strings.Contains(content, ` "`) {
			return
		}
		ours, theirs := dialect{delimiter: ','}.readerOf(strings.Split(content, "\n")), csv.NewReader(strings.NewReader(content))
		for theirs.FieldsPerRecord = -1; ; {
			got, _, err := ours.read()
			want, wantErr := theirs.Read()
			if (err == nil) != (wantErr == nil) || errors.Is(err, io.EOF) != errors.Is(wantErr, io.EOF) || err == nil && !slices.Equal(got, want) {
				t.Fatalf("got %q and %v, want %q and %v", got, err, want, wantErr)
			}
			if err != nil {
				return
			}
		}
	})
}
