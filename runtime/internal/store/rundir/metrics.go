package rundir

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/lingo/lingo/internal/atomicfile"
	"github.com/lingo/lingo/runtime/internal/store/checkpoint"
	"github.com/lingo/lingo/runtime/internal/store/summary"
)

// A metricsLog is the content of metrics.jsonl.
type metricsLog struct {
	text    []byte // nil if there is no such file
	lines   []logLine
	spoiled int // the number of the first line that is no record, or 0; a torn last line is to be expected
}

// A logLine is a record, and how the file spells it.
type logLine struct {
	summary.Record
	text string
}

func (d Dir) readLog() (log metricsLog, err error) {
	err = log.update(d)
	return log, err
}

// update reads the file again. Unless that was rewritten, it parses only the lines that l lacks.
func (l *metricsLog) update(d Dir) error {
	text, err := os.ReadFile(d.Join(metricsFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parsed := l.text[:bytes.LastIndexByte(l.text, '\n')+1]
	added, grown := bytes.CutPrefix(text, parsed)
	if !grown {
		*l = metricsLog{}
	}
	l.text, l.lines = text, slices.Grow(l.lines, bytes.Count(added, []byte("\n")))
	for text := range bytes.Lines(added) {
		switch line := (logLine{text: string(text)}); {
		case !bytes.HasSuffix(text, []byte("\n")):
		case line.UnmarshalJSON(text) == nil:
			l.lines = append(l.lines, line)
		case l.spoiled == 0:
			l.spoiled = len(l.lines) + 1
		}
	}
	return nil
}

func (l metricsLog) records() []summary.Record {
	records := slices.Grow([]summary.Record(nil), len(l.lines))
	for _, line := range l.lines {
		records = append(records, line.Record)
	}
	return records
}

// damage says what shows the log not to be whole up to a checkpoint, or is "".
func (l metricsLog) damage(at *checkpoint.State) string {
	logged := at.LoggedStep()
	switch {
	case l.spoiled > 0:
		return fmt.Sprintf("is damaged in line %d", l.spoiled)
	case l.text == nil && logged > 0:
		return "is missing"
	case logged > 0 && !slices.ContainsFunc(l.lines, func(line logLine) bool { return line.Step >= logged }):
		return fmt.Sprintf("ends before step %d", logged)
	}
	return ""
}

// Records returns those of metrics.jsonl, which need not exist.
func (d Dir) Records() ([]summary.Record, error) {
	log, err := d.readLog()
	return log.records(), err
}

// A LogCache keeps the logs that it has read, so that reading one again parses only its new lines.
// A nil one keeps nothing.
type LogCache map[Dir]metricsLog

// Read returns the records of a run, which may be training. damage says what shows that some are lost, or is "".
func (c LogCache) Read(d Dir) (records []summary.Record, damage string, err error) {
	steps, err := d.Steps() // first, since the log is always ahead of the checkpoints
	if err != nil {
		return nil, "", err
	}
	var newest checkpoint.State
	if len(steps) > 0 {
		newest, _ = d.Peek(steps[len(steps)-1]) // without it, only spoiled lines show
	}
	log := c[d]
	if err := log.update(d); err != nil {
		return nil, "", err
	}
	if c != nil {
		c[d] = log
	}
	if damage = log.damage(&newest); damage != "" {
		damage = d.Join(metricsFile) + " " + damage
	}
	return log.records(), damage, nil
}

// Results returns the evaluations up to a checkpoint, for a run to decide by. Only if
// the checkpoint holds none do they come from the log, which must then be whole.
func (d Dir) Results(at *checkpoint.State) (checkpoint.Results, error) {
	if at.Results != nil {
		return slices.Clone(at.Results), nil
	}
	log, err := d.readLog()
	if err != nil {
		return nil, err
	}
	if damage := log.damage(at); damage != "" {
		return nil, fmt.Errorf("%s %s, and only it has the results up to step %d; restore it, or take the weights into a new run with train.warm_start",
			d.Join(metricsFile), damage, at.Step)
	}
	return slices.DeleteFunc(log.records(), func(r summary.Record) bool { return r.Mode != summary.Eval || r.Step > at.Step }), nil
}

// Mend makes the log agree with records that are known from elsewhere, and rids it of
// lines that are no records. If the log was not whole up to the checkpoint, Mend tells
// damaged, and keeps a copy.
func (w *Writer) Mend(at *checkpoint.State, known []summary.Record, damaged func(error)) error {
	log, err := w.readLog()
	if err != nil {
		return err
	}
	damage := log.damage(at)
	step, err := log.restore(known)
	if step > 0 {
		damage = cmp.Or(damage, fmt.Sprintf("has lost or altered a result of step %d", step))
	}
	if err != nil || damage == "" {
		return err
	}
	damaged(fmt.Errorf("%s %s", w.Join(metricsFile), damage))
	if len(log.text) > 0 {
		if err := w.update(metricsFile+damagedSuffix, log.text); err != nil {
			return err
		}
	}
	return w.writeLog(log)
}

// restore puts in the known records that l lacks or has otherwise, and returns the step of the first.
func (l *metricsLog) restore(known []summary.Record) (first int, err error) {
	index := map[summary.Key]int{}
	for i, line := range l.lines {
		index[line.Key()] = i
	}
	for _, r := range known {
		i, found := index[r.Key()]
		if !found {
			i, l.lines = len(l.lines), append(l.lines, logLine{})
		}
		r.Elapsed = cmp.Or(l.lines[i].Elapsed, r.Elapsed)
		want, errWant := json.Marshal(r)
		got, errGot := json.Marshal(l.lines[i].Record)
		if err := errors.Join(errWant, errGot); err != nil {
			return 0, err
		}
		if !bytes.Equal(got, want) {
			first, l.lines[i] = cmp.Or(first, r.Step), logLine{r, string(want) + "\n"}
		}
	}
	slices.SortStableFunc(l.lines, func(a, b logLine) int { return cmp.Compare(a.Step, b.Step) })
	return first, nil
}

// Retain reduces metrics.jsonl to the records that keep accepts, and returns
// them. Their lines stay as they are; a line that is torn or is no record goes.
func (w *Writer) Retain(keep func(summary.Record) bool) ([]summary.Record, error) {
	log, err := w.readLog()
	if err != nil {
		return nil, err
	}
	log.lines = slices.DeleteFunc(log.lines, func(line logLine) bool { return !keep(line.Record) })
	return log.records(), w.writeLog(log)
}

func (w *Writer) writeLog(log metricsLog) error {
	if err := w.closeMetrics(); err != nil {
		return err
	}
	var text []byte
	for _, line := range log.lines {
		text = append(text, line.text...)
	}
	if !bytes.Equal(text, log.text) {
		if err := w.update(metricsFile, text); err != nil {
			return err
		}
	}
	return w.mirror(log.records())
}

// Append adds r to metrics.jsonl and the events file, where readers see it at once.
func (w *Writer) Append(r summary.Record) error {
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	path := w.Join(metricsFile)
	if w.metrics == nil {
		if w.metrics, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); err != nil {
			return writeError(path, err)
		}
	}
	if _, err := w.wrap(w.metrics).Write(append(line, '\n')); err != nil {
		return writeError(path, err)
	}
	return w.appendEvent(r)
}

// closeMetrics makes all that was appended durable.
func (w *Writer) closeMetrics() error {
	if w.metrics == nil {
		return nil
	}
	err := errors.Join(atomicfile.Sync(w.metrics), w.metrics.Close())
	w.metrics = nil
	if err != nil {
		return writeError(w.Join(metricsFile), err)
	}
	return nil
}
