package rundir

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/lingo/lingo/internal/atomicfile"
)

const decodedDir = "decoded"

// WriteDecoded keeps the texts that were decoded for a split at a step, and returns the
// path of their file. Its name ends in suffix. It takes no [Writer], since an evaler has none.
func (d Dir) WriteDecoded(source string, step int, suffix, lines string) (string, error) {
	path := filepath.Join(d.Join(decodedDir), fmt.Sprintf("%s-%08d%s.txt", strings.ReplaceAll(url.QueryEscape(source), "%2F", "."), step, suffix))
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil {
		err = atomicfile.Write(path, []byte(lines))
	}
	if err != nil {
		return "", writeError(path, err)
	}
	return path, nil
}
