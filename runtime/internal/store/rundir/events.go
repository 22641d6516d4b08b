package rundir

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/lingo/lingo/runtime/internal/store/summary"
	"github.com/lingo/lingo/runtime/internal/store/tfevents"
)

// TensorBoard reads a folder's files in the order of their names.
const eventsName = "events.out.tfevents.%010d.lingo.%06d"

// emptyEditions is how many former files stay, with nothing in them: a running
// TensorBoard never gets past a file that vanishes while it is following it.
const emptyEditions = 3

// An eventsFile is a copy of metrics.jsonl for TensorBoard. A running TensorBoard
// never reads a byte twice, so a copy that is wrong gives way to a new edition.
type eventsFile struct {
	began   int64 // the Unix time from which the records' elapsed time counts
	edition int   // from 1
}

func (f eventsFile) name() string { return fmt.Sprintf(eventsName, f.began, f.edition) }

func parseEventsName(name string) (f eventsFile, ok bool) {
	_, err := fmt.Sscanf(name, eventsName, &f.began, &f.edition)
	return f, err == nil && name == f.name()
}

// eventsFiles returns those that lingo wrote in d, oldest first.
func (d Dir) eventsFiles() (files []eventsFile, err error) {
	entries, err := os.ReadDir(string(d))
	for _, e := range entries {
		if f, ok := parseEventsName(e.Name()); ok {
			files = append(files, f)
		}
	}
	return files, err
}

// mirror makes the events files hold just these records.
func (w *Writer) mirror(records []summary.Record) error {
	old, err := w.eventsFiles()
	if err != nil {
		return err
	}
	f := cmp.Or(w.events, eventsFile{began: time.Now().Unix()})
	if len(old) > 0 {
		f = old[len(old)-1]
	}
	content := tfevents.File(f.began, records)
	if found, err := os.ReadFile(w.Join(f.name())); err != nil || !bytes.Equal(found, content) {
		f.edition++
		if err := w.replace(w.Join(f.name()), func(to io.Writer) error {
			_, err := to.Write(content)
			return err
		}); err != nil {
			return err
		}
	}
	// Windows may refuse these while a file is being read, but the new edition overrules it.
	for _, other := range old {
		if path := w.Join(other.name()); other.edition < f.edition-emptyEditions {
			_ = os.Remove(path)
		} else if other != f {
			_ = os.Truncate(path, 0)
		}
	}
	w.events = f
	return nil
}

// appendEvent copies the record that metrics.jsonl has just gained. It need not
// be durable, since the next Writer mirrors the log again.
func (w *Writer) appendEvent(r summary.Record) error {
	path := w.Join(w.events.name())
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil { // there is none yet, or it was deleted
		records, err := w.Records()
		if err != nil {
			return err
		}
		return w.mirror(records)
	}
	_, err = w.wrap(f).Write(tfevents.Append(nil, w.events.began, r))
	if err := cmp.Or(err, f.Close()); err != nil {
		return writeError(path, err)
	}
	return nil
}
