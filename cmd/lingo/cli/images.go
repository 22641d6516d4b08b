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
		if err := cmp.Or(drawOn(&one, p.Outputs[0]), one.WritePNG(&file)); err != nil {
			return fmt.Errorf("sample %d: %w", count, err)
		}
		return os.WriteFile(filepath.Join(draft, name+".png"), file.Bytes(), 0o666)
	})
	if err != nil {
		return err
	}
	return os.Rename(draft, folder)
}

// drawOn adds an output that selectImage has chosen.
func drawOn(s *sheet.Sheet, output runtime.Output) error {
	if len(output.Shape) == 2 {
		return s.AddMask(output.Shape, output.Data)
	}
	return s.Add(output.Shape, output.Data)
}

// imageOutputs returns the outputs that are masks of classes or, without any, those that are images.
// A classifier's probabilities are no colours, unless they were chosen by name.
func imageOutputs(p *runtime.Predictor, chosen bool) []string {
	var masks, images []string
	for _, port := range p.Outputs() {
		switch shape := port.Shape[1:]; {
		case !p.NamesOutputs():
		case p.HoldsClasses(port.Name) && len(shape) == 2 && min(shape[0], shape[1]) > 0:
			masks = append(masks, port.Name)
		case sheet.IsImage(shape) && (chosen || port.Name != "probabilities" || len(p.Classes()) == 0):
			images = append(images, port.Name)
		}
	}
	if masks != nil {
		return masks
	}
	return images
}

// selectImage selects the one output that is a mask or an image.
func selectImage(p *runtime.Predictor, chosen bool) error {
	images := imageOutputs(p, chosen)
	switch len(images) {
	case 0:
		return usageError{errors.New("--format png needs an output of shape [batch, height, width, channels], with 1, 3 or 4 channels, or a class for each pixel; to draw probabilities as colours, name them with --outputs")}
	case 1:
		return p.Select(images[0])
	}
	return usageError{fmt.Errorf("--format png draws one output; choose one of %q with --outputs", images)}
}

// writeSheet draws the image of each prediction on one sheet.
func writeSheet(w io.Writer, predict func(emit func(runtime.Prediction) error) error) error {
	var s sheet.Sheet
	if err := predict(func(p runtime.Prediction) error { return drawOn(&s, p.Outputs[0]) }); err != nil {
		return err
	}
	return s.WritePNG(w)
}
