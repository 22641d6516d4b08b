package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/lingo/lingo/internal/sheet"
	"github.com/lingo/lingo/runtime"
)

// This file writes predictions that are images.

// namesFolder reports whether --output ends in a separator.
func namesFolder(output string) bool {
	return output != "" && os.IsPathSeparator(output[len(output)-1])
}

// writeImages gives each prediction a file in a new folder, which appears whole or not at all.
func writeImages(folder string, predict func(emit func(runtime.Prediction) error) error) error {
	folder = filepath.Clean(folder)
	if _, err := os.Lstat(folder); err == nil {
		return usageError{fmt.Errorf("--output: %s exists; name a new folder", folder)}
	}
	temp, err := os.MkdirTemp(filepath.Dir(folder), ".images-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(temp) }() // It is empty, or the other error is the cause.
	draft, count := filepath.Join(temp, "draft"), 0
	if err := os.Mkdir(draft, 0o777); err != nil {
		return err
	}
	err = predict(func(p runtime.Prediction) error {
		count++
		name := fmt.Sprintf("%06d", count)
		if p.File != "" {
			name += "-" + strings.TrimSuffix(filepath.Base(p.File), filepath.Ext(p.File))
		}
		var one sheet.Sheet
		var file bytes.Buffer
		if err := cmp.Or(one.Add(p.Outputs[0].Shape, p.Outputs[0].Data), one.WritePNG(&file)); err != nil {
			return fmt.Errorf("sample %d: %w", count, err)
		}
		return os.WriteFile(filepath.Join(draft, name+".png"), file.Bytes(), 0o666)
	})
	if err != nil {
		return err
	}
	return os.Rename(draft, folder)
}

// selectImage selects the one output that is an image.
func selectImage(p *runtime.Predictor) error {
	var images []string
	for _, port := range p.Outputs() {
		if p.NamesOutputs() && sheet.IsImage(port.Shape[1:]) {
			images = append(images, port.Name)
		}
	}
	switch len(images) {
	case 0:
		return usageError{errors.New("--format png needs an output of shape [batch, height, width, channels], with 1, 3 or 4 channels")}
	case 1:
		return p.Select(images[0])
	}
	return usageError{fmt.Errorf("--format png draws one output; choose one of %q with --outputs", images)}
}

// writeSheet draws the image of each prediction on one sheet.
func writeSheet(w io.Writer, predict func(emit func(runtime.Prediction) error) error) error {
	var s sheet.Sheet
	if err := predict(func(p runtime.Prediction) error { return s.Add(p.Outputs[0].Shape, p.Outputs[0].Data) }); err != nil {
		return err
	}
	return s.WritePNG(w)
}
