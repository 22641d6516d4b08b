package inputs

import (
	"fmt"
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/input"
)

// softSumTolerance lets through probabilities that were saved as float16, or with a few decimals.
const softSumTolerance = 0.01

// findBadLabel returns the index of the first label that the task cannot take, and what it
// wants there, or -1. Soft labels must come in whole rows of classes.
func findBadLabel[T float32 | float64](labels []T, limits input.Limits) (index int, want string) {
	n, sum := limits.NumClasses, 0.0
	for i, label := range labels {
		switch x := float64(label); {
		case n == 0:
			return -1, ""
		case limits.Ignores && x == float64(limits.IgnoreIndex):
		case !limits.SoftLabels && !limits.MultiLabel:
			if x < 0 || x >= float64(n) || x != math.Trunc(x) {
				return i, fmt.Sprintf("a whole number from 0 and below num_classes (%d)", n)
			}
		case x < 0 || x > 1:
			return i, "a number from 0 to 1"
		case limits.SoftLabels:
			if sum += x; (i+1)%n != 0 {
				continue
			}
			if math.Abs(sum-1) > softSumTolerance {
				return i, fmt.Sprintf("the %d probabilities that end there to add up to 1, and not to %.4g", n, sum)
			}
			sum = 0
		}
	}
	return -1, ""
}

// indexIn spells the place of an element in an array of that shape.
func indexIn(shape []int, element int) string {
	index := make([]int, len(shape))
	for axis, size := range slices.Backward(shape) {
		index[axis], element = element%size, element/size
	}
	return list(index)
}

// ignoreAdvice ends the message that refuses one of a sample's several labels, if that is a usual mark for void.
func ignoreAdvice(label float64, limits input.Limits) string {
	if limits.Ignores || limits.SoftLabels || limits.MultiLabel || label != 255 && label >= 0 {
		return ""
	}
	return fmt.Sprintf("; if it stands for a class, store the number of that, and if for positions to leave out, give the Classifier ignore_index = %v", label)
}
