package review

import (
	"cmp"
	"slices"

	"github.com/lingo/lingo/internal/codetree"
)

// A Status is what became of an experiment.
type Status string

// The statuses, in the order in which a summary counts them.
const (
	Broken        Status = "broken"
	Changed       Status = "changed"
	Added         Status = "added"
	Removed       Status = "removed"
	Renamed       Status = "renamed" // with or without changes
	Fixed         Status = "fixed"
	AlreadyBroken Status = "already_broken" // fails as it did at the base
	unchanged     Status = "unchanged"
)

// A Report is what changed in the experiments of a tree. Each variant counts as one.
type Report struct {
	Base        string  `json:"base"`
	Head        string  `json:"head,omitempty"` // empty for the work tree
	Experiments []Entry `json:"experiments"`    // sorted by file, without the unchanged
	Unchanged   int     `json:"unchanged"`
	// Uncovered lists, as file:line, the edits whose effect the experiments cannot show.
	Uncovered []string `json:"uncovered"`
	// Advice says, for each of those, why that is and how to cover it.
	Advice map[string]string `json:"advice"`
	// Skipped lists what may have changed, but could not be evaluated.
	Skipped []Skip `json:"skipped"`

	gaps     []gap // Uncovered, in detail
	narrowed bool  // by paths
}

// An Entry is what became of one experiment.
type Entry struct {
	File    string `json:"file"`
	Variant string `json:"variant,omitempty"`  // its arguments
	OldFile string `json:"old_file,omitempty"` // if it was renamed
	Status  Status `json:"status"`
	Error   string `json:"error,omitempty"`
	Reason  string `json:"reason,omitempty"` // why it counts as removed, if its file is still there
	Size    *Size  `json:"size,omitempty"`   // if it was added
	Comparison

	explains []codetree.Edit // the edits whose effect it shows
}

// A Skip is a template or a submodule.
type Skip struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// name spells a variant as a call of its file.
func (e Entry) name() string {
	if e.Variant == "" {
		return e.File
	}
	return e.File + "(" + e.Variant + ")"
}

// Count returns how many experiments have a status.
func (r *Report) Count(status Status) int { return len(r.with(status)) }

// Differs reports whether anything changed, or may have.
func (r *Report) Differs() bool {
	return len(r.Experiments) > r.Count(AlreadyBroken) || len(r.Uncovered) > 0
}

func (r *Report) with(status Status) []Entry {
	return slices.DeleteFunc(slices.Clone(r.Experiments), func(e Entry) bool { return e.Status != status })
}

func (r *Report) add(e Entry) {
	if e.Status == unchanged {
		r.Unchanged++
	} else {
		r.Experiments = append(r.Experiments, e)
	}
}

// finish puts the lists in order.
func (r *Report) finish() {
	slices.SortFunc(r.Experiments, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Variant, b.Variant)) })
	slices.SortFunc(r.Skipped, func(a, b Skip) int { return cmp.Compare(a.File, b.File) })
	slices.SortStableFunc(r.gaps, func(a, b gap) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	for _, g := range r.gaps {
		r.Uncovered, r.Advice[lineOf(g.Pos)] = append(r.Uncovered, lineOf(g.Pos)), g.advice
	}
	r.Uncovered = slices.Compact(r.Uncovered) // a removed line may have had the number of an edited one
}
