package download

import (
	"crypto/md5"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/lingo/lingo/internal/catalog"
)

// A Finding is the state of one file of a set.
type Finding struct {
	// File is its name within the set.
	File string
	// Path is where data:// finds it, or "".
	Path string
	// Err says what is wrong with it, or is nil.
	Err error
}

// Verify checks the copy that data:// finds of each file of the set. Converted
// files have no published checksum, and are compared with a fresh conversion.
func Verify(set catalog.Set) []Finding {
	var findings []Finding
	add := func(file string, test func(path string) error) {
		f := Finding{File: file, Path: set.Locate(file), Err: errors.New("missing")}
		if f.Path != "" {
			f.Err = test(f.Path)
		}
		findings = append(findings, f)
	}
	for _, d := range set.Downloads {
		add(d.Name, func(path string) error { return checkFile(path, d.Sums) })
	}
	if set.Converted == nil {
		return findings
	}
	var contents [][]byte
	archive := findings[0]
	err := archive.Err
	if err == nil {
		contents, err = convertCIFAR(archive.Path)
	}
	for i, name := range set.Converted {
		add(name, func(path string) error {
			if err != nil {
				return fmt.Errorf("cannot be checked without a sound %s", archive.File)
			}
			return checkFile(path, sumOf(contents[i]))
		})
	}
	return findings
}

func checkFile(path string, sums []string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	return check(f, sums)
}

// check reads all of content, and wants it to match one of the sums.
func check(content io.Reader, sums []string) error {
	weak, strong := md5.New(), sha256.New()
	if _, err := io.Copy(io.MultiWriter(weak, strong), content); err != nil {
		return err
	}
	got := []string{fmt.Sprintf("md5:%x", weak.Sum(nil)), fmt.Sprintf("sha256:%x", strong.Sum(nil))}
	if slices.Contains(sums, got[0]) || slices.Contains(sums, got[1]) {
		return nil
	}
	if strings.HasPrefix(sums[0], "sha256:") {
		got = got[1:]
	}
	return fmt.Errorf("wrong checksum: got %s, want %s", got[0], sums[0])
}

func sumOf(content []byte) []string {
	return []string{fmt.Sprintf("sha256:%x", sha256.Sum256(content))}
}
