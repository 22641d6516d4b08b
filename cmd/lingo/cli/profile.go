package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/lingo/lingo/internal/atomicfile"
	"github.com/lingo/lingo/runtime"
)

// checkTraceFile refuses, before any training, a file that could not take the trace.
func checkTraceFile(file string) error {
	if file == "" || filepath.Ext(file) == ".star" {
		return fmt.Errorf("got %q, want a file for the trace, such as trace.json", file)
	}
	if err := atomicfile.Check(file); err != nil {
		return fmt.Errorf("cannot write %s: %w", file, err)
	}
	return nil
}

// reportProfile prints the table, and writes the trace to file.
func reportProfile(cmd *cobra.Command, p *runtime.Profile, file, format string) error {
	if p.Steps() == 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: there is no profile, and %s is not written: that takes more than the %d steps of warm-up\n",
			file, runtime.ProfileWarmupSteps)
		return nil
	}
	var printErr error
	if format == formatJSON {
		printErr = json.NewEncoder(cmd.OutOrStdout()).Encode(p.Summary())
	} else {
		_, printErr = fmt.Fprint(cmd.OutOrStdout(), "\n", p.Summary())
	}
	trace, err := p.Trace()
	if err == nil {
		err = atomicfile.Write(file, trace)
	}
	if err != nil {
		return errors.Join(printErr, fmt.Errorf("--profile: cannot write %s: %w", file, err))
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "wrote the trace %s, which ui.perfetto.dev opens\n", file)
	return printErr
}
