package inputs

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/lingo/lingo/internal/charset"
	"github.com/lingo/lingo/registry"
	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/rows"
	"github.com/lingo/lingo/runtime/internal/data/table"
)

// TimeSeries reads windows over the rows of a table.
type TimeSeries struct {
	input.Base       `doc:"Windows [batch, window, width] over the rows of a table, each labelled with the values that follow it: [batch, horizon], or [batch, horizon, columns] for several. Columns are encoded as in a Table, with statistics of the training split's time alone. A window with a gap or a missing label is left out, with a count."`
	FilePattern      registry.File    `param:"file_pattern,required" doc:"A file, a pattern with * or ** for several, or a folder of Parquet parts."`
	Labels           []string         `param:"label,required,oneorlist" doc:"The column to forecast, or a list of them. Their past is the first inputs of each row."`
	Features         []string         `param:"features" doc:"Further columns that a window has. None means no others."`
	Categorical      []string         `param:"categorical" doc:"Features that are categories even if they look like numbers."`
	Time             string           `param:"time" doc:"The column of times: numbers, or dates that begin with the year. They must rise within each series. Empty takes the rows to be in order, and a step apart."`
	Series           string           `param:"series" doc:"The column that tells several series apart. No window spans two. Empty means one series."`
	Window           int              `param:"window,required" min:"1" max:"1048576" doc:"Rows that the model sees."`
	Horizon          int              `param:"horizon,required" min:"1" max:"1048576" doc:"Rows that it forecasts."`
	Stride           int              `param:"stride" min:"1" max:"1073741824" doc:"Rows from one window to the next."`
	Start            string           `param:"start" doc:"The earliest time to forecast, such as \"2024-01-01\". Windows look back before it. Empty means from the first."`
	End              string           `param:"end" doc:"The time that all forecast rows are before. Empty means to the last."`
	Portion          []float64        `param:"portion" minlen:"2" maxlen:"2" min:"0" max:"1" doc:"In the place of start and end, fractions of the table's span of time, or without times of each series: [0, 0.8] is the past of [0.8, 1]."`
	IgnoreGaps       bool             `param:"ignore_gaps" doc:"Takes successive rows to be a step apart whatever their times, as trading days are."`
	BatchSize        int              `param:"batch_size" min:"1" doc:"Windows in a batch. The last batch of an epoch may have fewer."`
	Decimal          string           `param:"decimal" doc:"As for a Table."`
	UnknownIsMissing bool             `param:"unknown_is_missing,operational" doc:"Whether a category that training's time did not have counts as missing. Otherwise it is an error."`
	Columns          []string         `param:"columns" minlen:"1" doc:"Names the columns of files that have no header."`
	Encoding         charset.Encoding `param:"encoding" doc:"As for a Table."`

	fittedColumns
}

func init() { registry.Register(TimeSeries{Stride: 1, BatchSize: 32}) }

// Validate checks the names of the columns, and the part of the time.
func (t *TimeSeries) Validate() error {
	isLabel := func(name string) bool {
		return slices.ContainsFunc(t.Labels, func(label string) bool { return rows.NameKey(label) == rows.NameKey(name) })
	}
	switch repeated := slices.IndexFunc(t.Features, isLabel); {
	case !areDistinct(t.Labels, rows.NameKey):
		return t.Errorf("label", "has a name that is empty or repeated; name each column to forecast once")
	case repeated >= 0:
		return t.Errorf("features", "has the label %q, whose past every window has already; remove it", t.Features[repeated])
	case isLabel(t.Time) || isLabel(t.Series):
		return t.Errorf("label", "names the column of the times or of the series; name a column to forecast")
	case t.Portion != nil && t.Start+t.End != "":
		return t.Errorf("portion", "cannot be combined with start or end; keep one way to split")
	case t.Portion != nil && t.Portion[0] >= t.Portion[1]:
		return t.Errorf("portion", "got [%v, %v], want the first below the second, as in [0, 0.8]", t.Portion[0], t.Portion[1])
	case t.Time == "" && t.IgnoreGaps:
		return t.Errorf("ignore_gaps", "has no effect without time; remove it")
	}
	if _, _, err := t.bounds(nil); err != nil {
		return err
	}
	return cmp.Or(checkDecimal(&t.Node, t.Decimal), checkColumns(&t.Node, t.Columns), checkEncoding(&t.Node, t.Encoding))
}

// bounds returns start and end, which must be of the timeline's kind if one is given.
func (t *TimeSeries) bounds(l *table.Timeline) (from, to float64, err error) {
	parse := func(param, text string, otherwise float64) (float64, error) {
		switch at, dated, ok := table.ParseTime(text); {
		case text == "":
			return otherwise, nil
		case t.Time == "":
			return 0, t.Errorf(param, "needs a column of times; set time, or use portion")
		case !ok:
			return 0, t.Errorf(param, "got %q, want a number, or a date such as 2024-01-31 or 2024-01-31 18:00", text)
		case l != nil && l.Dated != dated:
			return 0, t.Errorf(param, "got %q, want a time of the same kind as the table's, which begin with %q", text, l.Time(0))
		default:
			return at, nil
		}
	}
	from, errFrom := parse("start", t.Start, math.Inf(-1))
	to, errTo := parse("end", t.End, math.Inf(1))
	if err = cmp.Or(errFrom, errTo); err == nil && from >= to {
		err = t.Errorf("end", "got %q, want a time after start (%q)", t.End, t.Start)
	}
	return from, to, err
}

// Suits implements [input.Input].
func (t *TimeSeries) Suits(limits input.Limits) error {
	if limits.NumClasses > 0 || limits.NextTokens {
		return t.Errorf("", "has quantities for labels; use a Regressor")
	}
	return nil
}

// Layouts implements [input.Input].
func (t *TimeSeries) Layouts(limits input.Limits) [][]input.Feature {
	layout := []input.Feature{
		{Name: input.Inputs, Shape: []int{t.BatchSize, t.Window, t.width()}},
		{Name: input.Labels, Shape: []int{t.BatchSize, t.Horizon}},
	}
	if len(t.Labels) > 1 {
		layout[1].Shape = append(layout[1].Shape, len(t.Labels))
	}
	means, deviations := t.ColumnScales()
	for i := range means {
		if limits.Regression && needCentering(means[i], deviations[i]) {
			return [][]input.Feature{append(layout, input.Feature{Name: input.CenteredLabels, Shape: layout[1].Shape})}
		}
	}
	return [][]input.Feature{layout}
}

// ColumnScales implements [input.ColumnScaler].
func (t *TimeSeries) ColumnScales() (means, deviations []float64) {
	for i := range t.Labels {
		column := table.Column{Deviation: 1}
		if t.facts != nil {
			column = t.facts.Features[i]
		}
		means, deviations = append(means, column.Mean), append(deviations, column.Deviation)
	}
	return means, deviations
}

// spellLabels words the columns of which a row may lack one.
func (t *TimeSeries) spellLabels() string {
	quoted := make([]string, len(t.Labels))
	for i, name := range t.Labels {
		quoted[i] = strconv.Quote(name)
	}
	return strings.Join(quoted, " or ")
}

func (t *TimeSeries) spec() table.Spec {
	return table.Spec{Label: t.Labels[0], Features: slices.Concat(t.Labels, t.Features), Categorical: t.Categorical, Regression: true}
}

// A history is the table of a [TimeSeries].
type history struct {
	*table.Table
	*table.Timeline
	values [][]float64 // by label, and then by row
}

func (t *TimeSeries) read(pattern string) (h history, err error) {
	expected := slices.DeleteFunc(append(t.spec().Features, t.Time, t.Series), func(name string) bool { return name == "" })
	opts := table.Options{Options: rows.Options{Expected: expected, Columns: t.Columns, Encoding: t.Encoding}, Decimal: t.Decimal}
	if h.Table, err = table.Read(pattern, opts); err != nil {
		return h, err
	}
	if h.Timeline, err = h.Table.Timeline(t.Series, t.Time); err != nil {
		return h, err
	}
	h.values = make([][]float64, len(t.Labels))
	for i, name := range t.Labels {
		if h.values[i], err = h.Values(name); err != nil {
			return h, err
		}
	}
	return h, nil
}

// readPart also tells for each row whether it is in the split's part of the time.
func (t *TimeSeries) readPart() (h history, inPart []bool, err error) {
	if h, err = t.read(t.FilePattern.Path()); err != nil {
		return h, nil, t.dataError(err)
	}
	from, to, err := t.bounds(h.Timeline)
	first, last := math.Inf(1), math.Inf(-1)
	for _, s := range h.Series {
		first, last = min(first, s.Times[0]), max(last, s.Times[len(s.Times)-1])
	}
	inPart = make([]bool, h.Len())
	for _, s := range h.Series {
		if t.Time == "" {
			last = float64(len(s.Rows) - 1)
		}
		if t.Portion != nil {
			if from, to = first+t.Portion[0]*(last-first), first+t.Portion[1]*(last-first); t.Portion[1] == 1 {
				to = math.Inf(1)
			}
		}
		for i, at := range s.Times {
			inPart[s.Rows[i]] = from <= at && at < to
		}
	}
	return h, inPart, err
}

func (t *TimeSeries) dataError(err error) error { return t.Errorf("file_pattern", "%v", err) }

// Fit implements [input.Fitter].
func (t *TimeSeries) Fit(input.Limits) ([]byte, error) {
	h, inPart, err := t.readPart()
	if err != nil {
		return nil, err
	}
	step := 0.0
	if t.Time != "" {
		step = h.Step(inPart)
	}
	if _, err := t.windowsIn(h, inPart, step); err != nil {
		return nil, err
	}
	facts, err := h.FitSeries(t.spec(), len(t.Labels), inPart)
	if err != nil {
		return nil, t.dataError(err)
	}
	facts.Step = step
	content, err := json.MarshalIndent(facts, "", "  ")
	return append(content, '\n'), err
}

// Adopt implements [input.Fitter].
func (t *TimeSeries) Adopt(content []byte) error { return t.adopt(&t.Node, t.spec(), content) }

var errSeriesNotFitted = errors.New("a TimeSeries cannot be opened before it has adopted its facts")

// Open implements [input.Input]. It holds the table in memory, and makes each window as it is needed.
func (t *TimeSeries) Open(limits input.Limits) (input.Source, error) {
	if t.facts == nil {
		return nil, errSeriesNotFitted
	}
	h, inPart, err := t.readPart()
	if err != nil {
		return nil, err
	}
	w, err := t.windowsIn(h, inPart, t.facts.Step)
	if err != nil {
		return nil, err
	}
	source, err := t.serve(h, w, t.Horizon, limits)
	if err != nil {
		return nil, t.dataError(err)
	}
	return source, nil
}

// OpenUnlabelled implements [input.UnlabelledOpener]. Its samples are the last window of each series.
func (t *TimeSeries) OpenUnlabelled(path string, limits input.Limits) (input.Source, error) {
	if t.facts == nil {
		return nil, errSeriesNotFitted
	}
	h, err := t.read(path)
	if err != nil {
		return nil, err
	}
	w, origins, err := t.lastWindows(h, path)
	if err != nil {
		return nil, err
	}
	source, err := t.serve(h, w, 0, limits)
	if err != nil {
		return nil, err
	}
	source.noted = append(source.noted, emptyNotes(&t.Node, path, t.facts.Empty(h.Table))...)
	return forecastSource{source, origins}, nil
}
