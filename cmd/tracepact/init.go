package main

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tracepact/tracepact/contract"
)

func init() { verbs = append(verbs, newInit) }

func newInit() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "init TRACE",
		Short:   "Print a contract that this trace passes",
		Example: "  tracepact init report.nsys-rep > contract.toml",
		Args:    operands("TRACE"),
	}
	limit := cmd.Flags().Int("max-labels", contract.DefaultDraftLabels, "keep at most `N` labels, those that cover the most time")
	format := formatFlag(cmd, "toml", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *limit < 1 {
			return usageError(cmd, errors.New("--max-labels must be at least 1"))
		}
		t, err := readTrace(cmd, args[0])
		if err != nil {
			return err
		}
		draft, err := contract.Draft(cmd.Context(), t, *limit)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		if *format == "json" {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(map[string]string{"contract": string(draft)})
		}
		_, err = cmd.OutOrStdout().Write(draft)
		return err
	}
	return cmd
}
