package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tracepact/tracepact/internal/text"
)

var wanted = map[string]string{
	"ParseInt": "write a whole number", "ParseUint": "write a whole number, 0 or more",
	"ParseFloat": "write a number", "ParseBool": "write true or false",
}

func usageError(cmd *cobra.Command, err error) error {
	// The flag package passes on strconv's words, which name a Go function.
	if bad, ok := errors.AsType[*strconv.NumError](err); ok {
		if want := wanted[bad.Func]; want != "" {
			if errors.Is(bad, strconv.ErrRange) {
				want = "it is out of range"
			}
			err = errors.New(strings.Replace(err.Error(), bad.Error(), want, 1))
		}
	}
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
}

// operands demands one argument for each name.
func operands(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return usageError(cmd, fmt.Errorf("%s is missing", names[len(args)]))
		case len(args) > len(names):
			return usageError(cmd, fmt.Errorf("%s is one argument too many", text.Quote(args[len(names)])))
		}
		return nil
	}
}

// required marks flags that must be given.
func required(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
}

// A choice is a flag that takes one of a few words, in any letter case.
type choice struct {
	value   string
	options []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "word" }

func (c *choice) Set(s string) error {
	if !slices.Contains(c.options, strings.ToLower(s)) {
		return fmt.Errorf("choose from %s", strings.Join(c.options, ", "))
	}
	c.value = strings.ToLower(s)
	return nil
}

// formatFlag adds --format, whose default is the first option.
func formatFlag(cmd *cobra.Command, options ...string) *string {
	c := &choice{options[0], options}
	cmd.Flags().Var(c, "format", "the output: "+strings.Join(options, ", "))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(options, cobra.ShellCompDirectiveNoFileComp)))
	return &c.value
}

// sources is the value of --source: checkouts by name.
type sources map[string]string

func (s sources) String() string { return "" }
func (s sources) Type() string   { return "NAME=DIR" }

func (s sources) Set(pair string) error {
	name, dir, _ := strings.Cut(pair, "=")
	if name == "" || dir == "" {
		return fmt.Errorf("write NAME=DIR, such as app=%s", strings.Trim(pair, "="))
	}
	if _, taken := s[name]; taken {
		return fmt.Errorf("the name %s is given twice", text.Quote(name))
	}
	s[name] = dir
	return nil
}

// nsysFlag returns the value of --nsys.
func nsysFlag(cmd *cobra.Command) string { return cmd.Flag("nsys").Value.String() }
