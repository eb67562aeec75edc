package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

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

// checkFlags refuses a flag that is missing, or that is given an empty text: an
// unset variable in a script must not turn a demand into a default.
func checkFlags(cmd *cobra.Command) (err error) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		list, isList := f.Value.(pflag.SliceValue)
		switch {
		case !f.Changed && f.Annotations[cobra.BashCompOneRequiredFlag] != nil:
			err = cmp.Or(err, fmt.Errorf("--%s is missing", f.Name))
		case !f.Changed, f.Name == "nsys", f.Name == "nvcc": // which are then looked for
		case isList && len(list.GetSlice()) == 0, f.Value.Type() == "string" && f.Value.String() == "":
			err = cmp.Or(err, fmt.Errorf("--%s is empty", f.Name))
		}
	})
	if err = cmp.Or(err, cmd.ValidateFlagGroups()); err != nil {
		return usageError(cmd, err)
	}
	return nil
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
