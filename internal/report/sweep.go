package report

import (
	"fmt"
	"slices"

	"github.com/tracepact/tracepact/bench"
	"github.com/tracepact/tracepact/internal/text"
)

// Sweep writes a sweep's table, less the columns that no row has, and then what went wrong.
func (t *Terminal) Sweep(r *bench.Report) {
	c, rows := r.Config(), r.Rows()
	switch summary := fmt.Sprintf("%s: %s, %s", c.Workload, text.Count(len(rows), "row"), text.Count(r.ErrorCount(), "error")); {
	case !r.Complete():
		t.Say(Caution, "INCOMPLETE", summary+"; run the same bench again to finish it")
	case r.ErrorCount() > 0:
		t.Say(Bad, "FAILED", summary)
	case !r.OK():
		t.Say(Caution, "UNMEASURED", summary+"; every row was skipped")
	default:
		t.Say(Good, "PASSED", summary)
	}
	if c.Device != "" {
		t.Say(Plain, "", fmt.Sprintf("%s by the %s clock, %s, on %s; %s a row.", text.Quote(c.Label), c.Clock, c.CacheMode, c.Device, text.Count(c.Runs, "run")))
	}
	table := [][]string{{"cell", "concurrency", "status", "samples", "median", "95% interval", "p90", "p99", "per s", c.Unit + "/s", "overlap", "GPU busy", "host memory", "GPU memory"}}
	for _, row := range rows {
		table = append(table, []string{
			r.Cell(row), fmt.Sprint(row.Concurrency), string(row.Status), ifMeasured(row.Samples, text.Number), timeOf(row.MedianMS), between(row.CI95LoMS, row.CI95HiMS, milliseconds),
			timeOf(row.P90MS), timeOf(row.P99MS), ifMeasured(row.ThroughputPerS, rateText), ifMeasured(row.UnitsPerS, rateText),
			ifMeasured(row.OverlapShare, shareText), ifMeasured(row.GPUBusyShare, shareText), ifMeasured(row.PeakHostBytes, text.Bytes), ifMeasured(row.PeakGPUBytes, text.Bytes),
		})
	}
	for column := len(table[0]) - 1; column >= 0 && len(rows) > 0; column-- {
		if !slices.ContainsFunc(table[1:], func(line []string) bool { return line[column] != "" }) {
			for i := range table {
				table[i] = slices.Delete(table[i], column, column+1)
			}
		}
	}
	t.Blank()
	t.Table(table[0], slices.Values(table[1:]))
	if slices.ContainsFunc(rows, func(row bench.Row) bool { return row.Error != "" || len(row.Warnings) > 0 }) {
		t.Blank()
	}
	for _, row := range rows {
		if row.Error != "" {
			t.Say(map[bench.Status]Tone{bench.Error: Bad}[row.Status], string(row.Status)+":", r.Name(row)+": "+row.Error)
		}
		for _, warning := range row.Warnings {
			t.Say(Caution, "warning:", r.Name(row)+": "+warning)
		}
	}
	t.SweepProfile(r)
}

// SweepProfile writes the costliest operations of each row, if the sweep has a profile.
func (t *Terminal) SweepProfile(r *bench.Report) {
	const shown = 10
	rows := r.Rows()
	tables := make([][][]string, len(rows))
	for _, op := range r.Profile() {
		tables[op.Row] = append(tables[op.Row], []string{op.Kind, text.Clip(op.Name, 100), text.Number(op.Count), timeOf(&op.TotalMS)})
	}
	for i, table := range tables {
		if len(table) == 0 {
			continue
		}
		t.Blank()
		t.Say(Heading, "Profile", "of "+r.Name(rows[i])+":")
		t.Table([]string{"kind", "name", "count", "total"}, slices.Values(table[:min(len(table), shown)]))
		if len(table) > shown {
			t.Say(Plain, "", fmt.Sprintf("and %d more, which the JSON lists", len(table)-shown))
		}
	}
}

func ifMeasured[T any](value *T, format func(T) string) string {
	if value == nil {
		return ""
	}
	return format(*value)
}
