package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/tracepact/tracepact/internal/version"
)

func init() { verbs = append(verbs, newMan) }

// newMan serves scripts/dist, and is no part of the interface.
func newMan() *cobra.Command {
	return &cobra.Command{
		Use:    "man DIR",
		Hidden: true,
		Args:   operands("DIR"),
		RunE: func(cmd *cobra.Command, args []string) error {
			cmd.Root().DisableAutoGenTag = true
			return doc.GenManTree(cmd.Root(), &doc.GenManHeader{Section: "1", Source: "tracepact " + version.String(), Manual: "tracepact manual"}, args[0])
		},
	}
}
