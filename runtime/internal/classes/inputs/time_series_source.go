package inputs

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/feed"
	"github.com/lingo/lingo/runtime/internal/data/seen"
	"github.com/lingo/lingo/runtime/internal/data/table"
)

// windows overlap, so they share their rows, and each is only a number.
type windows struct {
	rows   []int    // of the table, series by series
	starts []int    // the place in rows of each window
	keys   []uint64 // of each window's series and time
	notes  noted
}

// add takes the rows of s from first up to end as a window. No window of s may begin before an earlier
// one, and taken is the end of the last, or 0.
func (w *windows) add(s table.Series, first, end, taken int) {
	w.rows = append(w.rows, s.Rows[max(first, taken):end]...)
	w.starts = append(w.starts, len(w.rows)-(end-first))
	w.keys = append(w.keys, seen.Cell(seen.TextKey(s.Name), math.Float64bits(s.Times[first])))
}

func (t *TimeSeries) runs(h history, s table.Series, step float64) ([]int, error) {
	if t.IgnoreGaps || t.Time == "" {
		step = 0
	}
	return h.Runs(s, h.values, step)
}

// windowsIn returns the whole windows whose horizons are in a part of the time.
func (t *TimeSeries) windowsIn(h history, inPart []bool, step float64) (*windows, error) {
	w, span := &windows{}, t.Window+t.Horizon
	var broken, short int
	for _, s := range h.Series {
		runs, err := t.runs(h, s, step)
		if err != nil {
			return nil, t.dataError(err)
		}
		if len(s.Rows) < span {
			short++
		}
		first, taken := 0, 0
		for first+span <= len(s.Rows) && !inPart[s.Rows[first+t.Window]] {
			first++
		}
		for end := first + span; end <= len(s.Rows) && inPart[s.Rows[end-1]]; end += t.Stride {
			if runs[end-1] < span {
				broken++
				continue
			}
			w.add(s, end-span, end, taken)
			taken = end
		}
	}
	switch {
	case w.starts == nil && broken > 0:
		return nil, t.Errorf("window", "each of the %d windows has a gap in time or a missing %s; fill those in, shorten the window, or set ignore_gaps if the gaps are regular, as weekends are", broken, t.spellLabels())
	case short == len(h.Series):
		return nil, t.Errorf("window", "no series of %s has the %d rows that a window and its horizon need; shorten them", t.FilePattern, span)
	case w.starts == nil:
		return nil, t.Errorf("", "its part of the time has no horizon of %d rows with %d rows before it; widen start, end or portion", t.Horizon, t.Window)
	case broken > 0:
		w.notes = append(w.notes, t.Errorf("window", "leaves out %d of %d windows, which have a gap in time or a missing %s", broken, broken+len(w.starts), t.spellLabels()))
	}
	if short > 0 {
		w.notes = append(w.notes, t.Errorf("window", "leaves out %d of %d series, which have fewer than the %d rows of a window and its horizon", short, len(h.Series), span))
	}
	return w, nil
}

// lastWindows returns the window with which each series ends, if that is whole.
func (t *TimeSeries) lastWindows(h history, path string) (w *windows, origins []input.Origin, err error) {
	w = &windows{}
	for _, s := range h.Series {
		runs, err := t.runs(h, s, t.facts.Step)
		if err != nil {
			return nil, nil, err
		}
		end := len(s.Rows)
		if runs[end-1] >= t.Window {
			w.add(s, end-t.Window, end, 0)
			origins = append(origins, input.Origin{Series: s.Name, After: h.Time(s.Rows[end-1])})
			continue
		}
		subject := path
		if t.Series != "" {
			subject = fmt.Sprintf("the series %q of %s", s.Name, path)
		}
		problem := fmt.Errorf("%s ends in %d rows without a gap in time or a missing %s, and a forecast needs %d", subject, runs[end-1], t.spellLabels(), t.Window)
		if runs[end-1] == 0 {
			problem = fmt.Errorf("%s has no %s in its last row; remove the rows that are still to come, since a forecast follows the last row", subject, t.spellLabels())
		}
		if len(w.notes) == len(h.Series)-1 {
			return nil, nil, problem
		}
		w.notes = append(w.notes, t.Errorf("window", "%v, so it gets none", problem))
	}
	return w, origins, nil
}

// seriesSource serves windows.
type seriesSource struct {
	*memorySource
	noted
	centered func(sample int) []float32
}

// serve returns a source of windows that are followed by so many known labels: a horizon, or none.
func (t *TimeSeries) serve(h history, w *windows, known int, limits input.Limits) (seriesSource, error) {
	used := make([]bool, h.Len())
	for _, row := range w.rows {
		used[row] = true
	}
	h.Hide(used) // The categories of other times are no concern of this split.
	features, err := t.facts.Encoder(t.UnknownIsMissing).Encode(h.Table)
	if err != nil {
		return seriesSource{}, err
	}

	width, columns, starts, keys := t.width(), len(t.Labels), w.starts, w.keys
	inputs, labels, centered := make([]float32, len(w.rows)*width), make([]float32, len(w.rows)*columns), make([]float32, len(w.rows)*columns)
	means, _ := t.ColumnScales()
	for i, row := range w.rows {
		features.Fill(inputs[i*width:][:width], row)
		for j, values := range h.values {
			labels[i*columns+j], centered[i*columns+j] = float32(values[row]), float32(values[row]-means[j])
		}
	}
	zeros := make([]float32, t.Horizon*columns)
	horizon := func(values []float32) func(int) []float32 {
		return func(sample int) []float32 {
			if known == 0 {
				return zeros
			}
			return values[(starts[sample]+t.Window)*columns:][:known*columns]
		}
	}

	crc := crc32.NewIEEE()
	_ = binary.Write(crc, binary.LittleEndian, inputs) // a hash never fails
	_, _ = fmt.Fprint(crc, starts)
	all := samples{
		count: len(starts), fingerprint: spellCRC(crc.Sum32()), labels: horizon(labels),
		fill: func(_ input.Pass, sample int, window []float32) float32 {
			copy(window, inputs[starts[sample]*width:])
			return 0
		},
		key: func(sample int) uint64 {
			key := keys[sample]
			for _, x := range labels[starts[sample]*columns:][:t.Window*columns] {
				key = seen.Cell(key, uint64(math.Float32bits(x)))
			}
			return key
		},
	}
	const neverFlush, threads = 0, 1
	notes := append(encodingNotes(&t.Node, h.Guessed), w.notes...)
	return seriesSource{newMemorySource(t.Layouts(limits)[0], all, neverFlush, threads), notes, horizon(centered)}, nil
}

func (s seriesSource) Read(b *input.Batch) error { return s.ReadShard(b, feed.Shard{}) }

// ReadShard implements [feed.ShardReader].
func (s seriesSource) ReadShard(b *input.Batch, shard feed.Shard) error {
	err := s.memorySource.ReadShard(b, shard)
	if f := feature(b.Features, input.CenteredLabels); f != nil && err == nil {
		for row, sample := range s.rows {
			copy(rowOf(f, row), s.centered(sample))
		}
	}
	return err
}

// forecastSource serves the windows that end their series.
type forecastSource struct {
	seriesSource
	origins []input.Origin
}

// Origins implements [input.Forecaster].
func (s forecastSource) Origins() []input.Origin { return s.origins }
