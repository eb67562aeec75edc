package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/tracepact/tracepact/contract"
)

func init() { verbs = append(verbs, newInit) }

func newInit() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "init TRACE",
		Short:   "Print a contract that this trace passes",
		Example: "  tracepact init report.nsys-rep -o contract.toml",
		Args:    operands("TRACE"),
	}
	limit := cmd.Flags().Int("max-labels", contract.DefaultDraftLabels, "keep at most `N` labels, those that cover the most time")
	format := formatFlag(cmd, "toml", "json")
	output := outputFlags(cmd, "the `file` to write")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *limit < 1 {
			return usageError(cmd, errors.New("--max-labels must be at least 1"))
		}
		if err := output.check(); err != nil {
			return err
		}
		t, err := readTrace(cmd, args[0])
		if err != nil {
			return err
		}
		draft, err := contract.Draft(cmd.Context(), t, *limit)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		return output.write(cmd, args, func(w io.Writer) error {
			if *format == "json" {
				return json.NewEncoder(w).Encode(map[string]string{"contract": string(draft)})
			}
			_, err := w.Write(draft)
			return err
		})
	}
	return cmd
}
