package starter

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/data/table"
	"github.com/lingo/lingo/runtime/internal/usage"
)

const tableExperiment = `"""Predicts a column of a table from the others."""

%s
def _rows(portion):
    return Table(
        file_pattern = %q,
        label = %q,
%s        portion = portion,
        batch_size = %d,
    )

# Pass an argument with ` + "`--arg width=128`; change any value with `--set train.max_epochs=10`" + `.
def experiment(width = 64, learning_rate = 3e-3):
    return %s(
        name = %q,
        input = {"train": _rows([0.0, 0.8]), "test": _rows([0.8, 1.0])},
        layers = [
            Dense(units = width, activation = "relu"),
            Dense(units = width, activation = "relu"),
        ],
%s        train = Train(
            max_epochs = %d,
            learner = Learner(learning_rate = learning_rate, optimizer = Adam()),
        ),
    )
`

// FromTable is [Init] for an experiment that predicts the column label of
// a table. Its notes tell of the choices that could surprise.
func FromTable(dir, file, label string) (path string, notes []string, err error) {
	data, err := table.Read(file, table.Options{Columns: []string{label}})
	if err != nil {
		return "", nil, usage.Wrap(err)
	}
	const fewestRows = 3 // that leave one to hold out
	if data.Len() < fewestRows {
		return "", nil, usage.Errorf("%s has too few rows to hold some out; want at least %d", file, fewestRows)
	}
	spec, notes, err := data.Suggest(label)
	if err != nil {
		return "", nil, usage.Wrap(err)
	}
	// A bad cell is better found now than by the first run.
	rows, err := new(input.PortionBase).Select(data.Len())
	if err == nil {
		_, err = data.Fit(spec, rows)
	}
	if err != nil {
		return "", nil, usage.Wrap(err)
	}
	path, err = writeExperiment(dir, spellTableExperiment(seenFrom(dir, file), spec, data.Len()))
	return path, notes, err
}

func spellTableExperiment(file string, spec table.Spec, rows int) string {
	var lists, uses strings.Builder
	for _, list := range []struct {
		param string
		names []string
	}{{"features", spec.Features}, {"categorical", spec.Categorical}, {"classes", spec.Classes}} {
		if list.names == nil {
			continue
		}
		constant := strings.ToUpper(list.param)
		fmt.Fprintf(&lists, "%s = [\n", constant)
		for _, name := range list.names {
			fmt.Fprintf(&lists, "    %s,\n", strconv.Quote(name))
		}
		lists.WriteString("]\n\n")
		fmt.Fprintf(&uses, "        %s = %s,\n", list.param, constant)
	}
	class, numClasses := "Classifier", "        num_classes = len(CLASSES),\n"
	if spec.Regression {
		class, numClasses = "Regressor", ""
	}
	name, _, _ := strings.Cut(filepath.Base(file), ".")
	if name == "" || strings.ContainsAny(name, "*?[{") {
		name = "table"
	}
	const batchSize, samples = 32, 20_000 // to train on, roughly
	epochs := min(max(samples/rows, 5), 50)
	return fmt.Sprintf(tableExperiment, strings.TrimSuffix(lists.String(), "\n"), file, spec.Label, &uses, batchSize, class, name, numClasses, epochs)
}

// seenFrom returns the name by which a config in dir finds a file.
func seenFrom(dir, file string) string {
	if filepath.IsAbs(file) || strings.Contains(file, "://") {
		return filepath.ToSlash(file)
	}
	absDir, errDir := filepath.Abs(dir)
	absFile, errFile := filepath.Abs(file)
	if relative, err := filepath.Rel(absDir, absFile); errDir == nil && errFile == nil && err == nil {
		return filepath.ToSlash(relative)
	}
	return filepath.ToSlash(absFile)
}
