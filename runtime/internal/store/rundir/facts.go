package rundir

import "net/url"

// FactsFileOf returns the name of the file with what the input of a task within
// a MultiTask has learned from its data, or that of the whole experiment for "".
func FactsFileOf(task string) string {
	if task == "" {
		return "facts.json"
	}
	return "facts." + url.QueryEscape(task) + ".json"
}

// WriteFacts stores a task's facts. It follows RecordLaunch, and precedes any checkpoint.
func (w *Writer) WriteFacts(task string, content []byte) error {
	return w.update(FactsFileOf(task), content)
}
