package runtime

import (
	"crypto/sha256"
	"fmt"

	"github.com/lingo/lingo/params"
)

// TrialLogdir returns a run folder that only the very same config shares. It is
// the default one with a suffix, which covers what that name leaves out, such as max_steps.
func (e *Experiment) TrialLogdir() string {
	sum := sha256.Sum256([]byte(params.Text(e.Minimal())))
	return fmt.Sprintf("%s-%x", e.defaultDir(), sum[:4])
}
