package overview

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/tracepact/tracepact/bundle"
	"github.com/tracepact/tracepact/contract"
	"github.com/tracepact/tracepact/internal/text"
	"github.com/tracepact/tracepact/manifest"
	"github.com/tracepact/tracepact/nsys"
	"github.com/tracepact/tracepact/trace"
)

const maxLedgerBytes = 256 << 20

// evidence is what could be read of the files that a manifest lists.
type evidence struct {
	contract *contract.Contract
	ledger   *contract.Ledger
	trace    *trace.Trace
	faults   []string
}

// readEvidence hashes the files while it reads them. A file that is as sealed
// and still cannot be read is an error; one that was altered is a fault.
func readEvidence(ctx context.Context, b *bundle.Bundle, opts nsys.Options) (*evidence, error) {
	e := &evidence{faults: []string{}}
	altered := map[string]bool{}
	var hashing sync.WaitGroup
	hashing.Go(func() {
		for _, a := range b.Manifest.Artifacts {
			if fault := compareFile(ctx, b.Path(a.Path), a); fault != "" {
				e.faults, altered[a.Path] = append(e.faults, text.Quote(a.Path)+" "+fault), true
			}
		}
	})
	unread := map[string]error{}
	read := func(name string, load func(path string) error) {
		_, listed := b.Manifest.Artifact(name)
		if info, err := os.Stat(b.Path(name)); listed && err == nil && info.Mode().IsRegular() {
			unread[name] = load(b.Path(name))
		}
	}
	read(bundle.ContractFile, func(path string) (err error) {
		if e.contract, err = contract.Load(path); err == nil && b.Manifest.Rank != nil {
			e.contract = e.contract.ForRank(b.Manifest.Rank.Number)
		}
		return err
	})
	read(bundle.LedgerFile, func(path string) (err error) {
		e.ledger, err = loadLedger(path)
		return err
	})
	read(bundle.ExportFile, func(path string) (err error) {
		e.trace, err = nsys.Open(ctx, path, opts)
		return err
	})
	hashing.Wait()
	errs := []error{ctx.Err()}
	for _, name := range []string{bundle.ContractFile, bundle.LedgerFile, bundle.ExportFile} {
		if !altered[name] {
			errs = append(errs, unread[name])
		}
	}
	return e, errors.Join(errs...)
}

// compareFile says how a file differs from its entry, or returns "".
func compareFile(ctx context.Context, path string, a manifest.Artifact) string {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "is missing"
	case err != nil:
		return "cannot be read: " + errors.Unwrap(err).Error()
	case !info.Mode().IsRegular():
		return "is not a file"
	case info.Size() != a.SizeBytes:
		return fmt.Sprintf("has %s, and the manifest says %s", text.Count(info.Size(), "byte"), text.Number(a.SizeBytes))
	}
	if sum, _, err := bundle.HashFile(ctx, path); err != nil {
		return "cannot be read: " + err.Error()
	} else if sum != a.SHA256 {
		return "has another SHA-256 than the manifest says"
	}
	return ""
}

func loadLedger(path string) (*contract.Ledger, error) {
	data, err := text.ReadFile(path, maxLedgerBytes)
	if err != nil {
		return nil, err
	}
	var ledger contract.Ledger
	if err := json.Unmarshal(data, &ledger); err != nil {
		return nil, fmt.Errorf("%s is not a ledger; restore or capture it again: %w", path, err)
	}
	return &ledger, nil
}

func (e *evidence) contractText() string {
	source, _ := text.Decode(e.contract.Source()) // it has been parsed, so it decodes
	return string(source)
}

// contradictions returns the claims of a manifest and its ledger, which may be
// nil, that the actual ledger does not bear out.
func contradictions(m *manifest.Manifest, claimed, actual *contract.Ledger) (found []string) {
	if m.Status == manifest.Passed && (!actual.OK || !m.Outcome.RanWhole()) {
		found = append(found, "the manifest claims a pass that the evidence does not support")
	}
	var names []string
	for _, l := range actual.Labels {
		names = append(names, l.Name)
	}
	if !slices.Equal(slices.Sorted(slices.Values(names)), slices.Sorted(slices.Values(m.RequiredLabels))) {
		found = append(found, "the manifest requires other labels than the contract does")
	}
	same := func(a, b contract.LabelResult) bool {
		return a.Name == b.Name && a.On == b.On && a.Count == b.Count && a.Projected == b.Projected && a.OK == b.OK
	}
	if claimed != nil && (claimed.OK != actual.OK || !slices.EqualFunc(claimed.Labels, actual.Labels, same)) {
		found = append(found, text.Quote(bundle.LedgerFile)+" is not what the trace and the contract give")
	}
	return found
}
