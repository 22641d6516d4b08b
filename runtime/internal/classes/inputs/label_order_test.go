package inputs

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/internal/data/feed"
)

func TestOnlyLabelsThatAreGroupedBeyondTheBufferCountAsSorted(t *testing.T) {
	const lines, window = 30_000, 5_000
	isSorted := func(labels []int, window int) bool {
		order := labelOrder{window: window}
		for _, label := range labels {
			order.add(label)
		}
		return order.isSorted()
	}
	for name, labelOf := range map[string]func(line int) int{
		"two classes":  func(line int) int { return 2 * line / lines },
		"a rare class": func(line int) int { return line / (lines - 300) },
		"500 classes":  func(line int) int { return line / 60 },
	} {
		labels := make([]int, lines)
		for line := range labels {
			labels[line] = labelOf(line)
		}
		shuffled := slices.Clone(labels)
		rand.New(rand.NewPCG(1, 2)).Shuffle(lines, func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
		if got := []bool{isSorted(labels, window), isSorted(labels, lines), isSorted(shuffled, window), isSorted(shuffled, 4)}; !slices.Equal(got, []bool{true, false, false, false}) {
			t.Errorf("%s: got %v for sorted, sorted within the buffer, and twice shuffled", name, got)
		}
	}
}

func TestTextLinesWarnsOfASortedFile(t *testing.T) {
	values := config{"bucket_upper_bound": ints(4), "bucket_batch_limit": ints(8), "file_buffer_size": params.Int(200)}
	warning := func(content string) error {
		return textCase{"TextLines", content, values, 2}.open(t).(feed.Skipper).Skips()
	}
	if err := warning(strings.Repeat("0\ta\n", 300) + strings.Repeat("1\tb\n", 300)); err == nil || !strings.Contains(err.Error(), "set it to 600") {
		t.Errorf("sorted: got %v", err)
	}
	if err := warning(strings.Repeat("0\ta\n1\tb\n", 300)); err != nil {
		t.Errorf("mixed: got %v", err)
	}
}
