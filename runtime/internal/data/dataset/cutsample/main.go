// Cutsample cuts the sample that is built into lingo from all of Fashion-MNIST:
// the first images of each class, in their original order.
//
// Usage:
//
//	cutsample SOURCE_FOLDER SAMPLE_FOLDER
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/lingo/lingo/runtime/internal/data/idx"
)

var imagesPerClass = map[string]int{"train": 500, "t10k": 100}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: cutsample SOURCE_FOLDER SAMPLE_FOLDER")
	}
	files, err := cut(os.Args[1])
	if err != nil {
		log.Fatalf("%v (Debian's dataset-fashion-mnist has the source)", err)
	}
	for name, content := range files {
		if err := update(filepath.Join(os.Args[2], name), content); err != nil {
			log.Fatal(err)
		}
	}
}

// cut returns the uncompressed content of each file of the sample, by name.
func cut(source string) (map[string][]byte, error) {
	files := map[string][]byte{}
	for part, quota := range imagesPerClass {
		imagesName, labelsName := part+"-images-idx3-ubyte.gz", part+"-labels-idx1-ubyte.gz"
		images, err := read(filepath.Join(source, imagesName))
		if err != nil {
			return nil, err
		}
		labels, err := read(filepath.Join(source, labelsName))
		if err != nil {
			return nil, err
		}
		var keptImages, keptLabels [][]byte
		taken := map[byte]int{}
		for i := range labels.Len() {
			if class := labels.At(i)[0]; taken[class] < quota {
				taken[class]++
				keptImages = append(keptImages, images.At(i))
				keptLabels = append(keptLabels, labels.At(i))
			}
		}
		files[imagesName] = idx.Encode(keptImages, 28, 28)
		files[labelsName] = idx.Encode(keptLabels)
	}
	return files, nil
}

func read(path string) (records *idx.Records, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	r, err := idx.NewReader(f)
	if err == nil {
		records, err = r.ReadAll()
	}
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return records, nil
}

// update leaves a file alone if it holds the content already, because another
// release of Go may compress the same content to other bytes.
func update(path string, content []byte) error {
	if old, err := unzip(path); err == nil && bytes.Equal(old, content) {
		return nil
	}
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := w.Write(content)
	if err := errors.Join(err, w.Close()); err != nil {
		return err
	}
	return os.WriteFile(path, zipped.Bytes(), 0o666)
}

func unzip(path string) ([]byte, error) {
	zipped, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r, err := gzip.NewReader(bytes.NewReader(zipped))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}
