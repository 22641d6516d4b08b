package input

import "slices"

// The names of the features that the built-in tasks read.
const (
	// Inputs is what the model sees. Images are [batch, height, width, channels].
	Inputs = "inputs"
	// Labels is what the model should predict. Classes are [batch].
	Labels = "labels"
	// CenteredLabels is Labels less the mean of a [LabelScaler], subtracted in float64. An
	// input adds it where the labels are so far from 0 that float32 blurs their differences.
	CenteredLabels = "labels/centered"
	// MixedLabels, of shape [batch, classes], has probabilities to train on in the place of Labels.
	// An input that blends its samples adds it, if its [Limits] allow that.
	MixedLabels = "labels/mixed"
	// Lengths, of shape [batch], marks Inputs as sequences [batch, time] and gives
	// the length of each. The positions after it are padding, and hold id 0.
	Lengths = "lengths"
	// Continues, of shape [batch], is 1 for a row that goes on where the same row
	// of the batch before left off, and 0 for one that starts afresh. Recurrent
	// state is carried only if the input has it, and then the batch's size is fixed.
	Continues = "continues"
)

// LengthsOf names the feature, of shape [batch], that makes another one a sequence
// [batch, time, …] with lengths of its own. Token ids in Inputs may use Lengths instead.
func LengthsOf(feature string) string { return feature + "/" + Lengths }

// MaskIDOf names the feature, of shape [batch], that has the id with which to mask the tokens of a text feature.
func MaskIDOf(feature string) string { return feature + "/mask_id" }

// TypesOf names the feature, of shape [batch, time], that tells the two texts of a pair apart, as BERT's token types do.
func TypesOf(feature string) string { return feature + "/types" }

// WordStartsOf names the feature, of shape [batch, time], that is 1 at the first token of each word of a text feature.
func WordStartsOf(feature string) string { return feature + "/word_starts" }

// NextTokensOf names the feature, of shape [batch, time], that has the token after each of a text feature's.
func NextTokensOf(feature string) string {
	if feature == Inputs {
		return Labels
	}
	return feature + "/" + Labels
}

// WeightsOf names the feature, of shape [batch, time], that is 1 where the next token of a text feature belongs to an answer.
func WeightsOf(feature string) string { return feature + "/weights" }

// SpansOf names the feature, of shape [batch, time, 2], of a text whose rows are packed with several examples.
// It has the first position of each token's example and the one after its last, and zeros at the padding.
func SpansOf(feature string) string { return feature + "/spans" }

// PositionsOf names the feature, of shape [batch, time], that counts the tokens of each example of a packed text from 0.
func PositionsOf(feature string) string { return feature + "/positions" }

// Packed reports whether the rows of a layout have several examples each.
func Packed(layout []Feature) bool { return slices.ContainsFunc(layout, describesPacking) }

// Unpacked returns the features that a layout has when each row is one example.
func Unpacked(layout []Feature) []Feature {
	return slices.DeleteFunc(slices.Clone(layout), describesPacking)
}

func describesPacking(f Feature) bool {
	return f.Name == SpansOf(Inputs) || f.Name == PositionsOf(Inputs)
}

// UnknownVocabulary is the Vocabulary of a feature until its data has been read.
const UnknownVocabulary = -1

// Feature is one named tensor of a batch. Ids and labels are float32 too.
type Feature struct {
	Name string
	// Shape begins with the number of samples.
	Shape []int
	// Vocabulary is the number that ids, such as those of tokens, are below, or 0 for other values.
	Vocabulary int
	// Data is in row-major order.
	Data []float32
}

// Position is a place in the training data. It is stored in checkpoints.
type Position struct {
	// Epoch is the number of epochs finished.
	Epoch int `json:"epoch"`
	// Batch is the number of batches already taken from the epoch under way.
	Batch int `json:"batch"`
}

// Batch is the data of one step. A short batch is really short, unless its rows
// continue those of the batch before.
type Batch struct {
	Features []Feature
	// Samples is the first dimension of every feature, less any rows of length 0. Of packed rows, it counts the examples.
	Samples int
	// Skipped counts the samples that were dropped while the batch was made.
	Skipped int

	// Position is where the batch stands. The runtime sets it.
	Position Position
	// EndsEpoch marks the last batch of a pass. The runtime sets it.
	EndsEpoch bool
	// Share says which rows the features hold, where several ranks have cut the
	// batch. Samples and Skipped still count all of it. The runtime sets it.
	Share Share
}

// A Share is one rank's run of rows in a batch. It is zero in a single process.
type Share struct {
	// First is the place of its first row among the Total of all ranks.
	First, Total int
	// StandIn marks one row that must weigh nothing, for a rank that a short batch leaves none.
	StandIn bool
}

// Next returns the position from which to resume once b has been trained on.
func (b *Batch) Next() Position {
	if b.EndsEpoch {
		return Position{Epoch: b.Position.Epoch + 1}
	}
	return Position{Epoch: b.Position.Epoch, Batch: b.Position.Batch + 1}
}

// Resize gives b the features of layout, for that many samples. It reuses b's
// memory, so the caller must write every element of their Data.
func (b *Batch) Resize(layout []Feature, samples int) {
	b.Samples = samples
	b.Features = resized(b.Features, len(layout))
	for i, want := range layout {
		f := &b.Features[i]
		f.Name, f.Vocabulary = want.Name, want.Vocabulary
		f.Shape = append(append(f.Shape[:0], samples), want.Shape[1:]...)
		size := 1
		for _, dim := range f.Shape {
			size *= dim
		}
		f.Data = resized(f.Data, size)
	}
}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
