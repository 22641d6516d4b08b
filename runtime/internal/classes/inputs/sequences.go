package inputs

import "github.com/lingo/lingo/runtime/input"

// The places of the features in a batch of text.
const (
	inputsAt = iota
	lengthsAt
	labelsAt
	continuesAt
)

// sequenceLayout gives the features of rows of text. Their labels are classes
// if the task has any, and otherwise the next tokens.
func sequenceLayout(rows, time, vocabulary int, limits input.Limits) []input.Feature {
	labels := input.Feature{Name: input.Labels, Shape: []int{rows, time}, Vocabulary: vocabulary}
	if limits.NumClasses > 0 {
		labels = input.Feature{Name: input.Labels, Shape: []int{rows}}
	}
	return []input.Feature{
		inputsAt:  {Name: input.Inputs, Shape: []int{rows, time}, Vocabulary: vocabulary},
		lengthsAt: {Name: input.Lengths, Shape: []int{rows}},
		labelsAt:  labels,
	}
}

// setNextTokens makes a row predict each of ids but the first from those before.
func setNextTokens(b *input.Batch, row int, ids []int32) {
	length := max(len(ids)-1, 0)
	setPadded(&b.Features[inputsAt], row, ids[:length])
	setPadded(&b.Features[labelsAt], row, ids[len(ids)-length:])
	b.Features[lengthsAt].Data[row] = float32(length)
}

// setClass makes a row predict a class from ids.
func setClass(b *input.Batch, row int, ids []int32, class int) {
	setPadded(&b.Features[inputsAt], row, ids)
	b.Features[labelsAt].Data[row] = float32(class)
	b.Features[lengthsAt].Data[row] = float32(len(ids))
}

func setPadded(f *input.Feature, row int, ids []int32) {
	time := f.Shape[1]
	data := f.Data[row*time:][:time]
	for i, id := range ids {
		data[i] = float32(id)
	}
	clear(data[len(ids):])
}
