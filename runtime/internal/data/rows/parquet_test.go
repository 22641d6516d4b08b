package rows

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"

	"github.com/lingo/lingo/internal/testenv"
)

// exact returns a value in a form that is the same for Parquet and JSON.
func exact(v Value) any {
	switch v.Kind {
	case Float:
		return v.Number
	case List:
		items := []any{}
		for _, item := range v.Items {
			items = append(items, exact(item))
		}
		return items
	case Dict:
		items := map[string]any{}
		for i, key := range v.Keys {
			items[key] = exact(v.Items[i])
		}
		return items
	case Null:
		return nil
	}
	return v.Text
}

func TestParquetOfEveryWriter(t *testing.T) {
	python, dir := testenv.Python(t, "pyarrow", "pandas", "polars", "duckdb"), t.TempDir()
	if out, err := exec.Command(python, "testdata/writers.py", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	read := func(name string) (all []any, index []string) {
		err := Each(filepath.Join(dir, name), Options{}, func(row Row) error {
			index = row.File.Index
			all = append(all, exact(Value{Kind: Dict, Keys: slices.DeleteFunc(slices.Clone(row.Keys), func(key string) bool { return slices.Contains(index, key) }), Items: row.Items}))
			return nil
		})
		if err != nil || len(all) == 0 {
			t.Errorf("%s: got %d rows and the error %v", name, len(all), err)
		}
		return all, index
	}
	for name, expected := range map[string]string{
		"pyarrow.parquet": "expected.json", "pyarrow-v2.parquet": "flat.json", "pandas.parquet": "expected.json", "polars.parquet": "expected.json",
		"duckdb-V1.parquet": "expected.json", "duckdb-V2.parquet": "expected.json", "halves.parquet": "halves.json", "parts": "parts.json",
	} {
		got, index := read(name)
		want, _ := read(expected)
		if len(got) != len(want) || (len(index) == 1) != (name == "pandas.parquet") {
			t.Errorf("%s: got %d rows and the index %q, want %d rows", name, len(got), index, len(want))
			continue
		}
		for i := range want {
			if !reflect.DeepEqual(want[i], got[i]) {
				t.Errorf("%s, row %d:\n%s", name, i+1, cmp.Diff(want[i], got[i]))
				break
			}
		}
	}
}

func smallParquet(t testing.TB) string {
	type row struct {
		Hash  int32    `parquet:"hash,delta"`
		Price int64    `parquet:"price,decimal(2:10)"`
		Words []string `parquet:"words,list"`
	}
	var b bytes.Buffer
	if err := parquet.Write(&b, []row{{-1 << 31, 150, []string{"a", "b"}}, {1<<31 - 1, 200, nil}}); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestParquetKeepsTypesAndSpellsDecimalsPlainly(t *testing.T) {
	got, err := spelled(write(t, "t.parquet", smallParquet(t)), Options{})
	want := []string{"1: hash=-2147483648 price=1.5 words=[a b]", "2: hash=2147483647 price=2 words=[]"}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func FuzzParquet(f *testing.F) {
	f.Add(smallParquet(f))
	fuzzFile(f, "t.parquet")
}
