package inputs

import (
	"maps"
	"slices"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/augment"
	"github.com/lingo/lingo/runtime/internal/data/batcher"
	"github.com/lingo/lingo/runtime/internal/data/feed"
	"github.com/lingo/lingo/runtime/internal/data/picture"
)

func pictureShape(dims []int) picture.Shape {
	return picture.Shape{Height: dims[0], Width: dims[1], Channels: slices.Concat(dims, []int{1})[2]}
}

func imageOf(f *input.Feature, row int) augment.Image {
	return augment.Image{Shape: pictureShape(f.Shape[1:]), Values: rowOf(f, row)}
}

// labelsPixels reports whether a stored layout has labels for each pixel of its inputs.
func labelsPixels(stored []input.Feature) bool {
	x, labels := feature(stored, input.Inputs), feature(stored, input.Labels)
	return x != nil && labels != nil && len(x.Shape) == 4 && slices.Contains([]int{3, 4}, len(labels.Shape)) && slices.Equal(x.Shape[1:3], labels.Shape[1:3])
}

// checkPipelines refuses augmentation that would leave the labels of a stored layout wrong.
func checkPipelines(all map[string]*augment.Pipeline, stored []input.Feature, limits input.Limits) error {
	labels := feature(stored, input.Labels)
	spatial := labels != nil && len(labels.Shape) > 2
	for _, name := range slices.Sorted(maps.Keys(all)) {
		p, field := all[name], "augment"
		if len(p.Augment) == 0 {
			field = "preprocess"
		}
		switch {
		case name == input.Labels && (len(p.Augment) > 0 || p.Normalization() != nil):
			return p.Owner().Errorf(field, "cannot augment or normalize the labels; those of each pixel move with the feature inputs")
		case p.Moves() && spatial && (name != input.Inputs || !labelsPixels(stored)):
			return p.Owner().Errorf(field, "moves pixels, but cannot move the labels of shape %s with them; that needs the height and width of the feature inputs", list(labels.Shape[1:]))
		case name == input.Labels && len(labels.Shape) == 4 && labelsPixels(stored) && all[input.Inputs] != nil && !p.CropsLike(all[input.Inputs]): // A mask has no channels, and follows by itself.
			return p.Owner().Errorf(field, "shows another part of each file than that of the feature inputs does; give both the same Resize and CenterCrop")
		case p.Mixes() && (!limits.MixedLabels || name != input.Inputs):
			return p.Owner().Errorf(field, "has a MixUp or a CutMix, which only the inputs of a Classifier can have; remove it")
		case p.Mixes() && (labels == nil || spatial || len(labels.Shape) == 2 && !limits.SoftLabels && !limits.MultiLabel):
			return p.Owner().Errorf(field, "has a MixUp or a CutMix, which need labels for a whole image; remove it")
		}
	}
	return nil
}

// augmented returns the layout that pipelines make of a stored one.
func augmented(all map[string]*augment.Pipeline, stored []input.Feature, limits input.Limits) []input.Feature {
	layout := slices.Clone(stored)
	for name, p := range all {
		if p.Idle() { // Such as that of labels, whose size is for the inputs' to decide.
			continue
		}
		resize := func(f *input.Feature) {
			f.Shape = slices.Concat(f.Shape[:1], []int{p.Result().Height, p.Result().Width}, f.Shape[3:])
		}
		if resize(feature(layout, name)); name == input.Inputs && labelsPixels(stored) {
			resize(feature(layout, input.Labels))
		}
		if labels := feature(stored, input.Labels); p.Mixes() && labels != nil && len(labels.Shape) == 1 && limits.NumClasses > 0 {
			layout = append(layout, input.Feature{Name: input.MixedLabels, Shape: []int{labels.Shape[0], limits.NumClasses}})
		}
	}
	return layout
}

// A batchReader is [feed.ShardReader.ReadShard].
type batchReader func(*input.Batch, feed.Shard) error

// An augmenter puts a source's batches through their pipelines. What it draws depends on the pass,
// the batch's number and the row among those of all ranks, and so on no thread, rank or resume.
// A nil one changes nothing.
type augmenter struct {
	pipelines map[string]*augment.Pipeline
	limits    input.Limits
	threads   *batcher.Threads

	pass    input.Pass
	batches int // read so far

	stored, partner input.Batch
	into            *input.Batch
	first           int // the row of stored that is the first of into
}

func newAugmenter(all map[string]*augment.Pipeline, limits input.Limits, threads int) *augmenter {
	if !slices.ContainsFunc(slices.Collect(maps.Values(all)), func(p *augment.Pipeline) bool { return !p.Idle() }) {
		return nil
	}
	a := &augmenter{pipelines: all, limits: limits}
	a.threads = batcher.NewThreads(threads, func(row int) { a.fill(a.into, row, a.first+row) })
	return a
}

func (a *augmenter) start(pass input.Pass) {
	if a != nil {
		a.pass, a.batches = pass, 0
	}
}

func (a *augmenter) close() {
	if a != nil {
		a.threads.Close()
	}
}

// read fills b with a shard of the next batch of a source.
func (a *augmenter) read(b *input.Batch, shard feed.Shard, source batchReader) error {
	if a == nil {
		return source(b, shard)
	}
	inputs, wanted := a.pipelines[input.Inputs], shard
	mixes := a.pass.Training && inputs != nil && inputs.Mixes()
	if mixes { // A partner may be another rank's row.
		wanted = feed.Shard{}
	}
	a.stored = input.Batch{Features: a.stored.Features}
	err := source(&a.stored, wanted)
	if b.Skipped += a.stored.Skipped; err != nil {
		return err
	}
	for name, p := range a.pipelines {
		if err := p.Check(feature(a.stored.Features, name).Data); err != nil {
			return err
		}
	}
	share, rows := shard.Of(a.stored.Samples)
	layout := augmented(a.pipelines, a.stored.Features, a.limits)
	b.Resize(layout, rows)
	b.Share, b.Samples = share, a.stored.Samples
	a.into, a.first = b, share.First-a.stored.Share.First
	a.threads.Decode(rows)
	if mixes {
		a.partner.Resize(layout, 1)
		a.fill(&a.partner, 0, (a.first+b.Samples-1)%b.Samples)
		a.mix(b, inputs.DrawMix(a.dice(0, -1)))
	}
	a.batches++
	return nil
}

// dice returns those of a feature of a row, where -1 stands for the whole batch.
func (a *augmenter) dice(feature, row int) augment.Dice {
	if !a.pass.Training {
		return nil
	}
	d := new(dice)
	d.seedStream(a.pass, a.batches, uint64(feature+1)<<32|uint64(row+1))
	return d.uniform
}

// fill makes a row of b of a stored one, which it leaves as it is.
func (a *augmenter) fill(b *input.Batch, row, from int) {
	stored := a.stored.Features
	for i := range stored {
		copy(rowOf(&b.Features[i], row), rowOf(&stored[i], from))
	}
	for i := range stored {
		p := a.pipelines[stored[i].Name]
		if p == nil || p.Idle() {
			continue
		}
		s := augment.Sample{Image: imageOf(&stored[i], from), Quantities: a.limits.Regression, Fill: float32(a.limits.IgnoreIndex)}
		if stored[i].Name == input.Inputs && labelsPixels(stored) {
			s.Labels = imageOf(feature(stored, input.Labels), from)
		}
		s = p.Apply(s, a.dice(i, a.stored.Share.First+from))
		if copy(rowOf(&b.Features[i], row), s.Image.Values); s.Labels.Values != nil {
			copy(rowOf(feature(b.Features, input.Labels), row), s.Labels.Values)
		}
	}
	if mixed := feature(b.Features, input.MixedLabels); mixed != nil {
		clear(rowOf(mixed, row))
		rowOf(mixed, row)[int(feature(stored, input.Labels).Data[from])] = 1
	}
}

// mix blends each row with the one before it, from the last row up, so that none is blended twice.
func (a *augmenter) mix(b *input.Batch, m augment.Mix) {
	labels := input.Labels
	if feature(b.Features, input.MixedLabels) != nil {
		labels = input.MixedLabels
	}
	for row := b.Features[0].Shape[0] - 1; row >= 0; row-- {
		partner, at := b, row-1
		if row == 0 {
			partner, at = &a.partner, 0
		}
		m.Images(imageOf(feature(b.Features, input.Inputs), row), imageOf(feature(partner.Features, input.Inputs), at))
		m.Labels(rowOf(feature(b.Features, labels), row), rowOf(feature(partner.Features, labels), at))
	}
}
