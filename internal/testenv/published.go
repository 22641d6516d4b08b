package testenv

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Published returns the folder of a model, such as "openai-community/gpt2", in Hugging Face's cache.
// Tests download nothing: .ci/models.py fetches what they name.
func Published(t testing.TB, name string) string {
	t.Helper()
	home, _ := os.UserHomeDir() // without one, the model is missing
	root := cmp.Or(os.Getenv("HF_HOME"), filepath.Join(home, ".cache", "huggingface"))
	cache := cmp.Or(os.Getenv("HF_HUB_CACHE"), filepath.Join(root, "hub"))
	repository := filepath.Join(cache, "models--"+strings.ReplaceAll(name, "/", "--"))
	commit, err := os.ReadFile(filepath.Join(repository, "refs", "main"))
	if err != nil {
		Missing(t, "needs the model %s, which .ci/models.py downloads", name)
	}
	return filepath.Join(repository, "snapshots", string(commit))
}
