// Package compare says whether a program became slower, from two sets of runs
// or two sweeps.
//
// A run gives one sample of each label, the median of its instances: those of
// one process share its luck, so they are not independent. Rows are tested by
// Welch's test on the logarithms, with Holm's correction for their number.
package compare

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tracepact/tracepact/internal/stat"
	"github.com/tracepact/tracepact/internal/text"
)

// Options adjust a comparison.
type Options struct {
	ThresholdPercent float64
	// Clock, if set, times the labels that run on the GPU.
	Clock string
	// Force compares runs of different GPUs, drivers or contracts, and lets the CPU
	// clock time GPU work that outlives its range.
	Force bool
}

// Run compares what lies at two paths: bundles, sets of them, or sweeps. Every
// bundle must have passed, and be as it was sealed.
func Run(ctx context.Context, oldPath, newPath string, opts Options) (*Comparison, error) {
	var before *side
	var oldErr error
	done := make(chan struct{})
	go func() {
		defer close(done)
		before, oldErr = readSide(ctx, oldPath, opts.Clock)
	}()
	after, err := readSide(ctx, newPath, opts.Clock)
	if <-done; oldErr != nil || err != nil {
		return nil, cmp.Or(oldErr, err)
	}
	if before.kind != after.kind {
		return nil, fmt.Errorf("of %s and %s, only one is a sweep; compare two sweeps, or two sets of bundles", oldPath, newPath)
	}
	forced, warnings := differences(before, after)
	if name := cmp.Or(before.launchOnly, after.launchOnly); name != "" {
		forced = append(forced, "the GPU work of "+text.Quote(name)+" outlives its range, and the CPU clock times only its launch")
	}
	if len(forced) > 0 && !opts.Force {
		return nil, fmt.Errorf("%s\nso a change in time may not be the program's; pass --force to compare %s with %s all the same", strings.Join(forced, "\n"), oldPath, newPath)
	}
	c := &Comparison{
		Schema: Schema, Kind: before.kind, Old: before.Side, New: after.Side, ThresholdPercent: opts.ThresholdPercent,
		CountChanges: countChanges(before, after), Forced: append([]string{}, forced...),
		Warnings: slices.Compact(append([]string{}, slices.Concat(warnings, before.warnings, after.warnings)...)),
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(before.seen)), func(run string) bool { return after.seen[run] != "" }) {
		c.Warnings = append(c.Warnings, "OLD and NEW share runs, which hides any change between them")
	}
	pairs := c.pair(before, after)
	if len(pairs) == 0 {
		return nil, fmt.Errorf("%s and %s have nothing timed in common; compare runs of one contract, or sweeps of one spec", oldPath, newPath)
	}
	c.judge()
	return c, c.explain(ctx, pairs)
}

// pair makes a row of each series that both sides have, and returns those series.
func (c *Comparison) pair(before, after *side) (pairs [][2]*series) {
	for _, key := range union(before.series, after.series) {
		a, b := before.series.values[key], after.series.values[key]
		switch {
		case a == nil:
			c.Warnings = append(c.Warnings, text.Quote(b.name)+" is only in NEW, and is not compared")
		case b == nil:
			c.Warnings = append(c.Warnings, text.Quote(a.name)+" is only in OLD, and is not compared")
		case len(a.ms)+len(b.ms) == 0 && a.note+b.note == "":
			// The contract lets it be absent, and it is.
		default:
			row := Row{Name: a.name, Clock: b.clock, OldRunsMS: []float64{}, NewRunsMS: []float64{}, Note: cmp.Or(b.note, a.note)}
			if a.clock == b.clock {
				row.OldRunsMS, row.NewRunsMS = append(row.OldRunsMS, a.ms...), append(row.NewRunsMS, b.ms...)
			} else {
				row.Note = fmt.Sprintf("OLD is timed by %s and NEW by %s; choose one with --clock", a.clock, b.clock)
			}
			c.Rows, pairs = append(c.Rows, row), append(pairs, [2]*series{a, b})
		}
	}
	return pairs
}

func countChanges(before, after *side) []CountChange {
	measured := func(s *side) map[string]bool {
		rows := map[string]bool{}
		for _, key := range s.counts.keys {
			rows[key.row] = true
		}
		return rows
	}
	median := func(counts *[]float64) *float64 {
		if counts == nil {
			return nil
		}
		return new(stat.Median(*counts))
	}
	changes, inOld, inNew := []CountChange{}, measured(before), measured(after)
	for _, key := range union(before.counts, after.counts) {
		a, b := median(before.counts.values[key]), median(after.counts.values[key])
		if inOld[key.row] && inNew[key.row] && (a == nil || b == nil || *a != *b) {
			changes = append(changes, CountChange{Label: key.label, Row: key.row, Old: a, New: b})
		}
	}
	return changes
}
