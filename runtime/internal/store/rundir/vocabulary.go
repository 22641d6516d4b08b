package rundir

import (
	"net/url"
	"os"
	"strings"
)

const vocabularyPrefix, vocabularySuffix = "vocabulary.", ".json"

// VocabularyFileOf returns the name of the vocabulary of a task within a
// MultiTask, or [VocabularyFile] for "".
func VocabularyFileOf(task string) string {
	if task == "" {
		return VocabularyFile
	}
	return vocabularyPrefix + url.QueryEscape(task) + vocabularySuffix
}

// Vocabularies returns the paths of all that d has.
func (d Dir) Vocabularies() ([]string, error) {
	entries, err := os.ReadDir(string(d))
	var paths []string
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), vocabularyPrefix) && strings.HasSuffix(e.Name(), vocabularySuffix) {
			paths = append(paths, d.Join(e.Name()))
		}
	}
	return paths, err
}

// WriteVocabulary stores a task's vocabulary. It follows RecordLaunch, and precedes any checkpoint.
func (w *Writer) WriteVocabulary(task string, content []byte) error {
	return w.update(VocabularyFileOf(task), content)
}
