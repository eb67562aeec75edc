package main

import (
	"github.com/spf13/cobra"

	"github.com/tracepact/tracepact/capture"
)

func init() { verbs = append(verbs, newImport) }

func newImport() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "import -c CONTRACT -o BUNDLE TRACE",
		Short:   "Make a bundle of a trace that exists",
		Long:    "Import checks a trace and seals it in a bundle, claiming nothing that the trace does not show.",
		Example: "  tracepact import -c contract.toml -o run1 report.nsys-rep",
		Args:    operands("TRACE"),
	}
	seal := addSealFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		opts, err := seal.options(cmd)
		if err != nil {
			return err
		}
		result, err := capture.Import(cmd.Context(), args[0], opts)
		return seal.print(cmd, result, err)
	}
	return cmd
}
