package main

import (
	"cmp"
	"errors"
	"fmt"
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
			// The likelier slip is a value that lacks its flag.
			return cmp.Or(checkFlags(cmd), usageError(cmd, fmt.Errorf("%s is one argument too many", text.Quote(args[len(names)]))))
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

// nsysFlag returns the value of --nsys.
func nsysFlag(cmd *cobra.Command) string { return cmd.Flag("nsys").Value.String() }

// completeWith tells shells the words that a flag takes.
func completeWith(cmd *cobra.Command, name string, words []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

// finishFlags gives each flag of a command what its kind of value calls for.
func finishFlags(cmd *cobra.Command, flags *pflag.FlagSet) {
	flags.VisitAll(func(f *pflag.Flag) {
		switch value := f.Value.(type) {
		case pflag.SliceValue, sources:
			return
		case *choice:
			completeWith(cmd, f.Name, value.options)
		}
		if f.DefValue == "0s" {
			f.DefValue = "" // help knows that zero only by the type that once hides
		}
		if f.NoOptDefVal == "" {
			f.Value = &once{Value: f.Value}
		}
	})
}

// eachFlag visits the flags of every verb.
func eachFlag(root *cobra.Command, visit func(*pflag.Flag)) {
	root.PersistentFlags().VisitAll(visit)
	for _, verb := range root.Commands() {
		verb.LocalFlags().VisitAll(visit)
	}
}
