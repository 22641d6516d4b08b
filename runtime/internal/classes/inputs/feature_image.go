package inputs

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/augment"
	"github.com/lingo/lingo/runtime/internal/data/dataset"
	"github.com/lingo/lingo/runtime/internal/data/rows"
	"github.com/lingo/lingo/runtime/internal/data/seen"
)

// ImageFeature reads an image.
type ImageFeature struct {
	featureBase `doc:"An image for each row, as [batch, height, width, channels] with pixels from 0 to 1. A cell is the image's bytes, its path from the folder of the data file, or a dict with either as bytes or path. As a Classifier's labels it is a mask: a PNG with the class of each pixel, as [batch, height, width]."`
	Shape       []int `param:"shape,required" minlen:"3" maxlen:"3" min:"1" max:"4096" doc:"Height and width to stretch each image to, unless preprocess brings it there, and channels: 1 for grey, or 3 for colour."`
	augment.Pipeline

	masked *ImageFeature // the inputs, if this is the labels and those are images
}

// Validate checks the channels and the pipeline.
func (f *ImageFeature) Validate() error {
	return cmp.Or(checkChannels(&f.Node, f.Shape), f.PlanFiles(&f.Node, pictureShape(f.Shape)))
}

// isMask reports whether the pixels are classes.
func (f *ImageFeature) isMask(limits input.Limits) bool {
	return f.name == input.Labels && limits.NumClasses > 0 && !limits.SoftLabels && !limits.MultiLabel
}

// checkMask refuses params with which a mask would not lie on its image.
func (f *ImageFeature) checkMask() error {
	switch {
	case len(f.Preprocess) > 0:
		return f.Errorf("preprocess", "has no effect, since a mask is resized and cropped as the feature inputs is; remove it")
	case f.masked != nil && !slices.Equal(f.Shape[:2], f.masked.Shape[:2]), f.Shape[2] != 1:
		return f.Errorf("shape", "got %s, want the height and width of the feature inputs and 1 channel, since this is a mask of classes", list(f.Shape))
	}
	return nil
}

func (f *ImageFeature) encodeMask(s *sample, name string, file []byte, limits input.Limits) error {
	whole, fitted, err := cmp.Or(f.masked, f).DecodeMask(file)
	if err != nil {
		return fmt.Errorf("%s %w", name, err)
	}
	if i, want := findBadLabel(whole.Values, limits); i >= 0 {
		label := float64(whole.Values[i])
		return fmt.Errorf("%s has %v at %s, want %s%s", name, label, indexIn([]int{whole.Height, whole.Width}, i), want, ignoreAdvice(label, limits))
	}
	put(s, fitted.Values...)
	return nil
}

func (f *ImageFeature) layout(rows, _ int, limits input.Limits) []input.Feature {
	if f.isMask(limits) {
		return []input.Feature{{Name: f.name, Shape: []int{rows, f.Shape[0], f.Shape[1]}}}
	}
	return []input.Feature{{Name: f.name, Shape: append([]int{rows}, f.Shape...)}}
}

func (f *ImageFeature) encode(s *sample, cell rows.Value, limits input.Limits) (err error) {
	if stored, _ := cell.Get("bytes"); stored.Text != "" {
		cell = rows.Value{Kind: rows.Bytes, Text: stored.Text}
	} else if path, ok := cell.Get("path"); ok {
		cell = path
	}
	name, content := "the image", []byte(cell.Text)
	switch {
	case cell.Kind == rows.Text && strings.TrimSpace(cell.Text) != "":
		name = beside(s.row.File.Path, strings.TrimSpace(cell.Text))
		if content, err = readAll(name); err != nil {
			return err
		}
	case cell.Kind != rows.Bytes:
		return fmt.Errorf("got %s, want the path or the bytes of an image", cell.Describe())
	}
	if s.cell = seen.Key(content); f.isMask(limits) {
		return f.encodeMask(s, name, content, limits)
	}
	pixels, err := f.Decode(content)
	if err != nil {
		return fmt.Errorf("%s %w", name, err)
	}
	if pixels.Deep != nil {
		put(s, pixels.Deep...)
	} else {
		putPixels(s, pixels.Bytes)
	}
	return nil
}

// beside returns the name of a file that another names.
func beside(file, name string) string {
	if filepath.IsAbs(name) || strings.Contains(name, "://") {
		return name
	}
	if scheme, rest, found := strings.Cut(file, "://"); found {
		return scheme + "://" + filepath.ToSlash(beside(rest, name))
	}
	return filepath.Join(filepath.Dir(file), name)
}

func readAll(name string) ([]byte, error) {
	f, err := dataset.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }() // it was only read
	return io.ReadAll(f)
}
