// Package capture runs a command under nsys, or takes a trace that exists,
// checks it against a contract and seals the bundle.
//
// A run that fails, times out or is interrupted still leaves its evidence, in
// a bundle whose status says so. An error means that there is no bundle.
package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/tracepact/tracepact/bundle"
	"github.com/tracepact/tracepact/contract"
	"github.com/tracepact/tracepact/manifest"
	"github.com/tracepact/tracepact/nsys"
)

// Options are what [Run] and [Import] share.
type Options struct {
	Contract *contract.Contract
	// Output is the bundle's folder. Force lets it replace a bundle, but never
	// one that holds any of Inputs.
	Output string
	Force  bool
	Inputs []string
	// RunID and CorrelationID are generated when empty.
	RunID, CorrelationID string
	// Key, if set, signs the bundle.
	Key *bundle.Key
	// Nsys is passed to [nsys.Find].
	Nsys string
	// Progress is that of [nsys.Options].
	Progress func(done, total int64)

	rank *manifest.Rank // nil outside a job
}

// A Command is what [Run] profiles, and how.
type Command struct {
	Argv []string
	// Dir is its working folder; empty for this process's.
	Dir string
	// Env adds NAME=VALUE pairs to its environment. With Isolate they are all
	// of it, and a bare NAME passes on this process's value.
	Env []string
	// Isolate runs it in a private PID namespace, so that the trace records
	// nothing of other processes. That can break MPI.
	Isolate bool
	// Timeout bounds the run of nsys; 0 means no bound.
	Timeout time.Duration
	// NsysFlags go to `nsys profile`, and overrule the defaults.
	NsysFlags []string
	// Sources holds git checkouts by name.
	Sources map[string]string

	Stdin io.Reader
	// Echo, if set, gets the command's output as it comes.
	Echo io.Writer
}

// A Result is a sealed bundle and the check behind it.
type Result struct {
	*bundle.Bundle
	// Check is nil when the run left no trace to check.
	Check *contract.Result
}

// Run profiles a command. If ctx ends, it stops the command, saves the trace
// so far and seals an incomplete bundle. It leaves no process behind, and any
// number of runs may go on at once.
func Run(ctx context.Context, c Command, opts Options) (result *Result, err error) {
	program, err := nsys.Find(opts.Nsys)
	if err != nil {
		return nil, err
	}
	m, err := describeRun(ctx, program, &c, opts)
	if err != nil {
		return nil, err
	}
	draft, err := bundle.Begin(opts.Output, opts.Force, opts.Inputs...)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, draft.Discard()) }()
	draft.SignWith(opts.Key)
	if err := draft.WriteBytes(bundle.ContractFile, opts.Contract.Source()); err != nil {
		return nil, err
	}
	run, err := profile(ctx, program, c, m, opts.Contract, draft)
	if err != nil {
		return nil, err
	}

	var check *contract.Result
	if run.traced = exists(draft.Path(bundle.ReportFile)); run.traced && ctx.Err() == nil {
		var command []string
		if command, run.unreadable = program.Export(ctx, draft.Path(bundle.ReportFile), draft.Path(bundle.ExportFile)); run.unreadable == nil {
			m.Commands = append(m.Commands, shellescape.QuoteCommand(command))
			check, run.unreadable = checkCaptured(ctx, draft, m, opts)
		}
	}
	run.interrupted = check == nil && ctx.Err() != nil
	m.Outcome = run.outcome(check)
	// The evidence of an interrupted run is sealed all the same.
	return seal(context.WithoutCancel(ctx), draft, m, check)
}

func checkCaptured(ctx context.Context, draft *bundle.Draft, m *manifest.Manifest, opts Options) (*contract.Result, error) {
	t, err := nsys.Open(ctx, draft.Path(bundle.ExportFile), nsys.Options{Progress: opts.Progress})
	if err != nil {
		return nil, err
	}
	// Old versions of nsys export no settings, and so no tags.
	if got := t.Info.Tags[manifest.TagRunID]; got != m.Run.ID && t.Info.SessionUUID != "" {
		return nil, fmt.Errorf("the trace is of run %q, not of this one", cmp.Or(got, "unknown"))
	}
	m.SessionUUID = t.Info.SessionUUID
	return checkInto(ctx, draft, opts.Contract, t)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
