package main

import (
	"github.com/spf13/cobra"

	"github.com/tracepact/tracepact/internal/report"
)

// ciFormatFlag adds the --format of the verbs that CI runs.
func ciFormatFlag(cmd *cobra.Command) *string {
	return formatFlag(cmd, "text", "json", "junit", "markdown", "github")
}

// printVerdicts prints a result in any format of ciFormatFlag: value as JSON of
// that schema, render as text, or v. It returns the verb's error.
func printVerdicts(cmd *cobra.Command, format, schema string, value any, render func(*report.Terminal), v *report.Verdicts) error {
	switch format {
	case "json":
		return conclude(printJSON(cmd, schema, value), v.OK)
	case "text":
		return conclude(printText(cmd, render), v.OK)
	}
	return conclude(v.Write(cmd.OutOrStdout(), format), v.OK)
}
