// Package bundle reads and writes a trained model as one file: an uncompressed
// zip archive of a manifest, the config, the weights and what was learned from
// the data. It holds no clock reading, so equal models are equal files.
package bundle

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
)

// FormatVersion is the version that Write produces, and the newest that Read accepts.
const FormatVersion = 1

// Magic is how a bundle begins, like any zip archive.
const Magic = "PK\x03\x04"

const (
	manifestFile = "bundle.json"
	configFile   = "experiment.star"
	weightsFile  = "weights.safetensors"
)

// ErrDamaged is wrapped by every error that blames a file's content.
var ErrDamaged = checkpoint.ErrDamaged

// A Bundle is all that one task needs in order to predict, besides its weights.
type Bundle struct {
	Manifest
	Config []byte
	Assets map[string][]byte // by the names of their files in a run folder
}

// A Manifest describes a bundle to those who read it without lingo.
type Manifest struct {
	Task    string   `json:"task,omitempty"` // within a MultiTask
	Inputs  []Port   `json:"inputs"`
	Outputs []Port   `json:"outputs"`
	Classes []string `json:"classes,omitempty"`
}

// A Port is a named input or output of a model.
type Port struct {
	Name  string `json:"name"`
	Shape []int  `json:"shape"`         // -1 where the caller chooses the size
	IDs   bool   `json:"ids,omitempty"` // its values are whole numbers: tokens, or lengths
}

type version struct {
	N int `json:"format_version"`
}

// stored is the content of the manifest's file.
type stored struct {
	version
	Manifest
	Learned []string `json:"learned,omitempty"` // no checksum covers the archive's own list of names
}

// Write streams b and its weights to w.
func Write(w io.Writer, b *Bundle, weights *checkpoint.Checkpoint) error {
	manifest, err := json.MarshalIndent(stored{version{FormatVersion}, b.Manifest, slices.Sorted(maps.Keys(b.Assets))}, "", "  ")
	if err != nil {
		return err
	}
	files := map[string][]byte{manifestFile: append(manifest, '\n'), configFile: b.Config, weightsFile: nil}
	maps.Copy(files, b.Assets)
	archive := zip.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		f, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		if err != nil {
			return err
		}
		if name == weightsFile {
			err = checkpoint.Write(f, weights)
		} else {
			_, err = f.Write(files[name])
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

// Read reads a bundle of size bytes. Its weights go on reading from r.
func Read(r io.ReaderAt, size int64) (*Bundle, *checkpoint.File, error) {
	files, packed, err := unpack(r, size)
	if err != nil {
		return nil, nil, fmt.Errorf("%w (%w)", ErrDamaged, err)
	}
	// The version is read alone, since a later one may change all the rest.
	var v version
	if err := json.Unmarshal(files[manifestFile], &v); err != nil || v.N < 1 {
		return nil, nil, fmt.Errorf("%w (it has no %s with a format version)", ErrDamaged, manifestFile)
	}
	if v.N > FormatVersion {
		return nil, nil, fmt.Errorf("format version %d is newer than this lingo reads (%d); upgrade lingo", v.N, FormatVersion)
	}
	var s stored
	if err := json.Unmarshal(files[manifestFile], &s); err != nil {
		return nil, nil, fmt.Errorf("%w (its %s is malformed)", ErrDamaged, manifestFile)
	}
	for _, name := range append([]string{configFile, weightsFile}, s.Learned...) {
		if _, ok := files[name]; !ok {
			return nil, nil, fmt.Errorf("%w (it lacks %q)", ErrDamaged, name)
		}
	}
	b := &Bundle{Manifest: s.Manifest, Config: files[configFile], Assets: files}
	weights, err := checkpoint.Open(packed, packed.Size())
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", weightsFile, err)
	}
	for _, name := range []string{manifestFile, configFile, weightsFile} {
		delete(b.Assets, name)
	}
	return b, weights, nil
}

// unpack returns the files of an archive, which take no more memory than it has
// bytes. The weights, which have a checksum of their own, stay where they are.
func unpack(r io.ReaderAt, size int64) (files map[string][]byte, weights *io.SectionReader, err error) {
	archive, err := zip.NewReader(r, size)
	if errors.Is(err, zip.ErrFormat) {
		return nil, nil, errors.New("it is cut short, or is no bundle")
	} else if err != nil {
		return nil, nil, err
	}
	files, room := map[string][]byte{}, uint64(size)
	for _, f := range archive.File {
		if f.Method != zip.Store || f.UncompressedSize64 > room {
			return nil, nil, fmt.Errorf("%q is compressed, or larger than the bundle", f.Name)
		}
		room -= f.UncompressedSize64
		if f.Name == weightsFile {
			var start int64
			start, err = f.DataOffset()
			files[f.Name], weights = nil, io.NewSectionReader(r, start, min(int64(f.UncompressedSize64), max(size-start, 0)))
		} else {
			files[f.Name], err = content(f)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%q: %w", f.Name, err)
		}
	}
	return files, weights, nil
}

func content(f *zip.File) ([]byte, error) {
	r, err := f.Open()
	if err != nil {
		return nil, err
	}
	// Only reading to the end verifies the checksum.
	data := bytes.NewBuffer(make([]byte, 0, f.UncompressedSize64+bytes.MinRead))
	_, err = data.ReadFrom(r)
	return data.Bytes(), errors.Join(err, r.Close())
}
