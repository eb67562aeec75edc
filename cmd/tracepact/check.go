package main

import (
	"github.com/spf13/cobra"

	"github.com/tracepact/tracepact/bundle"
	"github.com/tracepact/tracepact/contract"
	"github.com/tracepact/tracepact/internal/folder"
	"github.com/tracepact/tracepact/internal/job"
	"github.com/tracepact/tracepact/internal/report"
)

func init() { verbs = append(verbs, newCheck) }

func newCheck() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "check -c CONTRACT TRACE",
		Short:   "Check a trace against a contract",
		Example: "  tracepact check -c contract.toml report.nsys-rep",
		Args:    operands("TRACE"),
	}
	contractPath := cmd.Flags().StringP("contract", "c", "", "the contract, a TOML `file`")
	format := ciFormatFlag(cmd)
	required(cmd, "contract")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path := folder.Of(args[0])
		c, err := contract.Load(*contractPath)
		if err != nil {
			return err
		}
		if folder.IsJob(path) {
			return checkJob(cmd, path, c, *format)
		}
		t, err := readTrace(cmd, path)
		if err != nil {
			return err
		}
		b, _ := bundle.Open(path) // nil for a bare trace
		if b != nil && b.Manifest.Rank != nil {
			c = c.ForRank(b.Manifest.Rank.Number)
		}
		var result *contract.Result
		err = abandonOnInterrupt(cmd, func() (err error) {
			result, err = contract.Check(cmd.Context(), c, t)
			return err
		})
		if err != nil {
			return err
		}
		if b != nil && !b.Manifest.Outcome.RanWhole() {
			warn(cmd, "this checks the trace alone; its bundle is %s: %s", b.Manifest.Status, b.Manifest.Outcome.Message)
		}
		ledger := &result.Ledger
		return printVerdicts(cmd, *format, "ledger", ledger, func(t *report.Terminal) { t.Check(ledger) },
			report.CheckVerdicts(ledger, path, *contractPath, c.Labels()))
	}
	return cmd
}

// checkJob holds each rank's trace, and the job as a whole, to a contract.
func checkJob(cmd *cobra.Command, dir string, c *contract.Contract, format string) error {
	m, err := readJob(cmd, dir, job.Options{Contract: c})
	if err != nil {
		return err
	}
	return printJob(cmd, dir, m, format, "")
}
