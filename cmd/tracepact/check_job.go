package main

import (
	"github.com/spf13/cobra"

	"github.com/tracepact/tracepact/contract"
	"github.com/tracepact/tracepact/internal/job"
)

// checkJob holds each rank's trace, and the job as a whole, to a contract.
func checkJob(cmd *cobra.Command, dir string, c *contract.Contract, format string) error {
	m, err := readJob(cmd, dir, job.Options{Contract: c})
	if err != nil {
		return err
	}
	return printJob(cmd, dir, m, format, "")
}
