package main

import (
	"github.com/spf13/cobra"

	"github.com/tracepact/tracepact/bundle"
	"github.com/tracepact/tracepact/internal/folder"
	"github.com/tracepact/tracepact/internal/text"
)

func init() { verbs = append(verbs, newRedact) }

func newRedact() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "redact BUNDLE -o DIR",
		Short: "Write a bundle that can be shared",
		Long: `Redact writes a bundle with the same events, ledger and timings, and without the
.nsys-rep, the logs, or any process's environment, arguments or output. The names of
the host, the program, its ranges and its kernels stay.`,
		Example: "  tracepact redact run1 -o run1-public",
		Args:    operands("BUNDLE"),
	}
	var opts bundle.RedactOptions
	f := cmd.Flags()
	out := f.StringP("output", "o", "", "the new bundle's `folder`")
	f.BoolVar(&opts.Force, "force", false, "replace a bundle that exists")
	f.BoolVar(&opts.KeepArguments, "keep-arguments", false, "keep the command's arguments, but for those that look secret")
	f.StringSliceVar(&opts.Secret, "secret", nil, "also search for the values of these variables or options, by `name`")
	f.StringSliceVar(&opts.NotSecret, "not-secret", nil, "do not search for the values of these, by `name`")
	key := signFlag(cmd)
	format := formatFlag(cmd, "text", "json")
	required(cmd, "output")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p := progress{what: "reading events"}
		opts.Key, opts.Progress = key.Key, p.update
		b, err := bundle.Redact(cmd.Context(), folder.Of(args[0]), *out, opts)
		if p.clear(); err != nil {
			return err
		}
		return printWritten(cmd, *format, "redacted:", b, key.Key)
	}
	return cmd
}

// warnOfSecrets names what looks secret in a bundle that was just written.
func warnOfSecrets(cmd *cobra.Command, b *bundle.Bundle) {
	// An export that cannot be searched has already failed its check.
	if names, _ := b.Secrets(cmd.Context()); len(names) > 0 {
		warn(cmd, "the trace holds what looks secret: %s; share only what `tracepact redact` makes of %s", text.QuoteAll(names), b.Dir)
	}
}
