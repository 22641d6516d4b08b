package idx

import (
	"bytes"
	"compress/gzip"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

// twoImages is two records of 1 by 3, spelled out byte by byte.
const twoImages = "\x00\x00\x08\x03" + "\x00\x00\x00\x02\x00\x00\x00\x01\x00\x00\x00\x03" + "abcdef"

func zip(t testing.TB, content string) string {
	t.Helper()
	var out strings.Builder
	w := gzip.NewWriter(&out)
	if _, err := w.Write([]byte(content)); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func read(content string) ([]int, *Records, error) {
	f, err := fstest.MapFS{"f": {Data: []byte(content)}}.Open("f")
	if err != nil {
		return nil, nil, err
	}
	r, err := NewReader(f)
	if err != nil {
		return nil, nil, err
	}
	records, err := r.ReadAll()
	return r.Dims, records, err
}

func noise(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b) // never fails
	return b
}

func TestRead(t *testing.T) {
	for name, content := range map[string]string{
		"plain":           twoImages,
		"gzip":            zip(t, twoImages),
		"two gzip chunks": zip(t, twoImages[:18]) + zip(t, twoImages[18:]),
	} {
		dims, records, err := read(content)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if !slices.Equal(dims, []int{2, 1, 3}) || records.Len() != 2 || string(records.At(0)) != "abc" || string(records.At(1)) != "def" {
			t.Errorf("%s: got %v and %q", name, dims, records.chunks)
		}
	}
}

func TestEncode(t *testing.T) {
	if got := Encode([][]byte{[]byte("abc"), []byte("def")}, 1, 3); string(got) != twoImages {
		t.Errorf("got %q, want %q", got, twoImages)
	}
}

func TestRecordsSpanChunks(t *testing.T) {
	for _, size := range []int{chunkSize/3 + 1, chunkSize + 1} {
		want := slices.Collect(slices.Chunk(noise(5*size), size))
		_, records, err := read(string(Encode(want, size)))
		if err != nil {
			t.Fatal(err)
		}
		for i := range want {
			if !bytes.Equal(records.At(i), want[i]) {
				t.Errorf("record %d of size %d differs", i, size)
			}
		}
	}
}

func TestBadFiles(t *testing.T) {
	zipped := zip(t, twoImages)
	badChecksum := []byte(zipped)
	badChecksum[len(zipped)-8]++
	absurd := "\x00\x00\x08\x03" + strings.Repeat("\x7f\xff\xff\xff", 3)
	for _, test := range []struct{ name, content, want string }{
		{"empty", "", "is empty"},
		{"web page", "<!DOCTYPE html>", `is not an IDX file: it starts with "<!DO"`},
		{"little-endian", "\x03\x08\x00\x00" + twoImages[4:], "is not an IDX file"},
		{"no dimensions", "\x00\x00\x08\x00", "is not an IDX file"},
		{"unknown type", "\x00\x00\x07\x03" + twoImages[4:], "is not an IDX file"},
		{"floats", "\x00\x00\x0d\x03" + twoImages[4:], "holds float32 elements, want unsigned bytes"},
		{"no records", "\x00\x00\x08\x01\x00\x00\x00\x00", "holds no data"},
		{"cut header", twoImages[:9], "is truncated"},
		{"cut record", twoImages[:20], "ends after 1 of its 2 records"},
		{"cut checksum", zipped[:len(zipped)-2], "is truncated"},
		{"bad checksum", string(badChecksum), "is corrupt (gzip: invalid checksum)"},
		{"bad deflate", zipped[:10] + "\xff\xff\xff\xff", "is corrupt"},
		{"trailing", twoImages + "x", "more bytes after the 2 records"},
		{"trailing in gzip", zip(t, twoImages+"x"), "more bytes after the 2 records"},
		{"trailing after gzip", zipped + "some more text", "more bytes after the 2 records"},
		{"absurd", absurd, "more than a file of 16 bytes can hold"},
		{"absurd in gzip", zip(t, absurd), "more than a file of"},
		{"negative", "\x00\x00\x08\x01\xff\xff\xff\xff", "is damaged"},
	} {
		if _, _, err := read(test.content); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.name, err, test.want)
		}
	}
}

func TestEveryPrefixIsRefused(t *testing.T) {
	for _, content := range []string{twoImages, zip(t, twoImages)} {
		for n := range len(content) {
			if _, _, err := read(content[:n]); err == nil {
				t.Errorf("%q was accepted", content[:n])
			}
		}
	}
}

func TestFalseHeaderAllocatesLittle(t *testing.T) {
	// A gigabyte is within what this megabyte could inflate to.
	content := zip(t, "\x00\x00\x08\x01\x40\x00\x00\x00"+string(noise(1<<20)))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, _, err := read(content)
	runtime.ReadMemStats(&after)
	if err == nil || !strings.Contains(err.Error(), "ends after 1048576 of its 1073741824 records") {
		t.Errorf("got %v, want a truncation", err)
	}
	if used := after.TotalAlloc - before.TotalAlloc; used > 8<<20 {
		t.Errorf("allocated %d bytes", used)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(twoImages)
	f.Add(zip(f, twoImages))
	f.Fuzz(func(t *testing.T, content string) {
		dims, records, err := read(content)
		if err != nil || strings.HasPrefix(content, gzipMagic) {
			return
		}
		all := make([][]byte, records.Len())
		for i := range all {
			all[i] = records.At(i)
		}
		if got := Encode(all, dims[1:]...); string(got) != content {
			t.Errorf("%q was read as %q", content, got)
		}
	})
}
