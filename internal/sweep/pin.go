package sweep

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lingo/lingo/runtime"
)

// pinVariable names the file from which a trial learns what its sweep has resolved and checked.
const pinVariable = "LINGO_SWEEP_PIN"

// writePin returns the path of a new file with the pin. It lies beside the trials'
// folders, where ranks on other machines are most likely to see it.
func (s *Sweep) writePin() (string, error) {
	root, err := filepath.Abs(filepath.Dir(s.trials[0].dir))
	if err == nil {
		err = os.MkdirAll(root, 0o777)
	}
	if err != nil {
		return "", err
	}
	f, err := os.CreateTemp(root, ".lingo-tmp-sweep-")
	if err != nil {
		return "", err
	}
	if err := errors.Join(json.NewEncoder(f).Encode(s.pin), f.Close()); err != nil {
		return "", errors.Join(err, os.Remove(f.Name()))
	}
	return f.Name(), nil
}

// PinOfTrial returns the pin of the sweep that started this process, or nil if none did.
// A rank on a machine that does not share the sweep's files gets an empty one.
func PinOfTrial(isRank bool) (*runtime.Pin, error) {
	path := os.Getenv(pinVariable)
	if path == "" {
		return nil, nil
	}
	pin := runtime.NewPin()
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, pin)
	}
	if err != nil && (!isRank || !errors.Is(err, fs.ErrNotExist)) {
		return nil, fmt.Errorf("cannot read what the sweep has resolved: %w", err)
	}
	return pin, nil
}
