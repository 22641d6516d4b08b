package download

import (
	"archive/tar"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
)

// A record of CIFAR-10 is a label, and then a plane each of red, green and blue.
const (
	cifarSide   = 32
	cifarPlane  = cifarSide * cifarSide
	cifarRecord = 1 + 3*cifarPlane
)

// convertCIFAR returns four IDX files: the images and the labels of training, and those of the test.
func convertCIFAR(archive string) ([][]byte, error) {
	members, err := unpack(archive)
	if err != nil {
		return nil, fmt.Errorf("cannot unpack %s: %w", archive, err)
	}
	var files [][]byte
	for _, split := range [][]string{
		{"data_batch_1.bin", "data_batch_2.bin", "data_batch_3.bin", "data_batch_4.bin", "data_batch_5.bin"},
		{"test_batch.bin"},
	} {
		var records [][]byte
		for _, name := range split {
			batch := members[name]
			if len(batch) == 0 || len(batch)%cifarRecord != 0 {
				return nil, fmt.Errorf("%s has no %s of whole records", archive, name)
			}
			records = slices.AppendSeq(records, slices.Chunk(batch, cifarRecord))
		}
		images, labels := idxHeader(len(records), cifarSide, cifarSide, 3), idxHeader(len(records))
		images = slices.Grow(images, len(records)*3*cifarPlane)
		for _, record := range records {
			labels = append(labels, record[0])
			for i := 1; i <= cifarPlane; i++ {
				images = append(images, record[i], record[i+cifarPlane], record[i+2*cifarPlane])
			}
		}
		files = append(files, images, labels)
	}
	return files, nil
}

func idxHeader(dims ...int) []byte {
	const unsignedBytes = 8
	header := []byte{0, 0, unsignedBytes, byte(len(dims))}
	for _, dim := range dims {
		header = binary.BigEndian.AppendUint32(header, uint32(dim))
	}
	return header
}

// unpack returns the files of a checked .tar.gz by their base names.
func unpack(archive string) (map[string][]byte, error) {
	f, err := os.Open(archive)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	unzipped, err := gzip.NewReader(f)
	if err != nil {
		return nil, err
	}
	members := map[string][]byte{}
	for r := tar.NewReader(unzipped); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return members, nil
		}
		if err != nil {
			return nil, err
		}
		if members[path.Base(header.Name)], err = io.ReadAll(r); err != nil {
			return nil, err
		}
	}
}
