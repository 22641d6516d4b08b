package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const exitStatuses = `.SH EXIT STATUS
.TP
0
Success.
.TP
1
The run failed.
.TP
2
A bad config, bad data or bad usage.
.TP
130
Interrupted. A run resumes when its command is given again.
`

// manPage returns the help of root, and of every command beneath it, as one page of roff.
func manPage(root *cobra.Command) string {
	var page roff
	fmt.Fprintf(&page, ".TH %s 1\n.nh\n.ad l\n", strings.ToUpper(root.Name()))
	fmt.Fprintf(&page, ".SH NAME\n%s \\- %s\n", root.Name(), escape(root.Short))
	fmt.Fprintf(&page, ".SH SYNOPSIS\n.B %s\nCOMMAND [flags]\n", root.Name())
	page.WriteString(".SH DESCRIPTION\n")
	page.help(root)
	page.WriteString(".SH COMMANDS\n")
	page.commands(root)
	page.WriteString(exitStatuses)
	return page.String()
}

type roff struct{ strings.Builder }

func (r *roff) commands(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if cmd.IsAvailableCommand() {
			fmt.Fprintf(r, ".SS %s\n", escape(cmd.UseLine()))
			r.help(cmd)
			r.commands(cmd)
		}
	}
}

func (r *roff) help(cmd *cobra.Command) {
	r.text(cmp.Or(cmd.Long, cmd.Short))
	cmd.NonInheritedFlags().VisitAll(r.flag)
	if cmd.Example != "" {
		r.text("Examples:\n\n" + cmd.Example)
	}
}

// text fills paragraphs, but keeps the lines of one that has any indented.
func (r *roff) text(text string) {
	for paragraph := range strings.SplitSeq(strings.Trim(text, "\n"), "\n\n") {
		format := ".PP\n%s\n"
		if lines := "\n" + paragraph; strings.Contains(lines, "\n ") || strings.Contains(lines, "\n\t") {
			format = ".PP\n.nf\n%s\n.fi\n"
		}
		fmt.Fprintf(r, format, escape(paragraph))
	}
}

func (r *roff) flag(f *pflag.Flag) {
	if f.Hidden {
		return
	}
	names := "--" + f.Name
	if f.Shorthand != "" {
		names = "-" + f.Shorthand + ", " + names
	}
	value, usage := pflag.UnquoteUsage(f)
	if !slices.Contains([]string{"", "0", "false", "[]"}, f.DefValue) {
		usage += " (default " + f.DefValue + ")"
	}
	fmt.Fprintf(r, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", escape(names), escape(value), escape(usage))
}

var escapes = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "`", `\(ga`, "\n.", "\n\\&.")

// escape keeps roff from reading text as requests, and from curling what a user would type.
func escape(text string) string { return escapes.Replace("\n" + text)[1:] }
