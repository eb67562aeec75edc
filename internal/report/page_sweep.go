package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tracepact/tracepact/bench"
	"github.com/tracepact/tracepact/internal/report/page"
	"github.com/tracepact/tracepact/internal/text"
)

// SweepPage lays out the report of a sweep.
func SweepPage(r *bench.Report) *page.Page {
	c, rows := r.Config(), r.Rows()
	p := &page.Page{Kind: "Sweep of", Title: c.Workload}
	counts := map[bench.Status]int{}
	var errors, warnings page.Findings
	for _, row := range rows {
		if counts[row.Status]++; row.Status == bench.Error {
			item := finding(page.Bad, "error", "`"+r.Name(row)+"`: "+row.Error)
			if row.Bundle != "" {
				item.Details = []string{"bundle: `" + row.Bundle + "`"}
			}
			errors = append(errors, item)
		}
		for _, warning := range row.Warnings {
			warnings = append(warnings, finding(page.Caution, "warning", "`"+r.Name(row)+"`: "+warning))
		}
	}
	stopped := page.Notice{Tone: page.Caution, Word: "INCOMPLETE", Message: "the sweep was stopped, and lacks its last rows; run it again to resume"}
	switch {
	case len(errors) > 0:
		p.Verdict = page.Notice{Tone: page.Bad, Word: "FAILED", Message: fmt.Sprintf("%s of %s ended in an error", text.Number(len(errors)), text.Count(len(rows), "row"))}
		if p.Add("Errors", "Nothing is reported of these rows.", errors); !r.Complete() {
			p.Notices = append(p.Notices, stopped)
		}
	case !r.Complete():
		p.Verdict = stopped
	case !r.OK():
		p.Verdict = page.Notice{Tone: page.Caution, Word: "UNMEASURED", Message: "no row was run"}
	default:
		p.Verdict = page.Notice{Tone: page.Good, Word: "COMPLETE", Message: "the contract held in every run of " + text.Count(counts[bench.OK], "row")}
	}
	p.Figures = []page.Fact{
		{Name: "Rows measured", Value: text.Number(counts[bench.OK])}, {Name: "Errors", Value: text.Number(len(errors))},
		{Name: "Skipped", Value: text.Number(counts[bench.Skipped])}, {Name: "Runs a row", Value: text.Number(c.Runs)}, {Name: "Cache", Value: string(c.CacheMode)},
	}
	if counts[bench.OK] > 0 {
		p.Add("Concurrency", fmt.Sprintf("`%s` by the clock `%s`. Each point is the median over runs. Its bar is the 95%% interval, which takes six runs.", c.Label, c.Clock), sweepCharts(r)...)
	}
	p.Add("Rows", "What was not measured is empty.", sweepTable(r))
	if len(warnings) > 0 {
		p.Add("Warnings", "", warnings)
	}
	if len(r.Profile()) > 0 {
		p.Add("Profile", "The middle run of each row, by total time.", profileTable(r))
	}
	p.Add("Provenance", "", sweepFacts(c))
	return p
}

func scaled(x *float64, factor float64) *float64 {
	if x == nil {
		return nil
	}
	return new(*x * factor)
}

// sweepCharts draws a line for each cell, in as many pairs of charts as keep them legible.
func sweepCharts(r *bench.Report) (blocks []page.Block) {
	const perChart, maxCharts = 8, 12
	var levels []float64
	var names []string
	cells := map[string][]bench.Row{}
	for _, row := range r.Rows() {
		name := cmp.Or(r.Cell(row), r.Config().Workload)
		if row.Status == bench.Skipped {
			continue
		} else if cells[name] == nil {
			names = append(names, name)
		}
		cells[name], levels = append(cells[name], row), append(levels, float64(row.Concurrency))
	}
	levels = slices.Compact(slices.Sorted(slices.Values(levels)))
	unit, rate := "per second", func(row bench.Row) *float64 { return row.ThroughputPerS }
	if slices.ContainsFunc(r.Rows(), func(row bench.Row) bool { return row.UnitsPerS != nil }) {
		unit, rate = text.Terminal(r.Config().Unit)+" per second", func(row bench.Row) *float64 { return row.UnitsPerS }
	}
	shown := names[:min(len(names), perChart*maxCharts)]
	for chunk := range slices.Chunk(shown, perChart) {
		latency := page.Chart{Title: "Latency", XTitle: "concurrency", Unit: "ns", X: levels, Levels: true}
		throughput := page.Chart{Title: "Throughput, " + unit, XTitle: "concurrency", X: levels, Levels: true}
		for _, name := range chunk {
			blank := func() page.Series {
				n := len(levels)
				return page.Series{Name: text.Clip(text.Terminal(name), 120), Style: "line", Y: make([]*float64, n), Low: make([]*float64, n), High: make([]*float64, n)}
			}
			l, t := blank(), blank()
			for _, row := range cells[name] {
				i := slices.Index(levels, float64(row.Concurrency))
				if row.Status == bench.Error {
					l.Failed, t.Failed = append(l.Failed, i), append(t.Failed, i)
					continue
				}
				l.Y[i], l.Low[i], l.High[i] = scaled(row.MedianMS, 1e6), scaled(row.CI95LoMS, 1e6), scaled(row.CI95HiMS, 1e6)
				if t.Y[i] = rate(row); t.Y[i] != nil && row.ThroughputPerS != nil && *row.ThroughputPerS > 0 {
					units := *t.Y[i] / *row.ThroughputPerS
					t.Low[i], t.High[i] = scaled(row.ThroughputCI95LoPerS, units), scaled(row.ThroughputCI95HiPerS, units)
				}
			}
			latency.Series, throughput.Series = append(latency.Series, l), append(throughput.Series, t)
		}
		blocks = append(blocks, page.Charts{latency, throughput})
	}
	if more := len(names) - len(shown); more > 0 {
		blocks = append(blocks, page.Note("The charts leave out "+text.Count(more, "more cell")+"."))
	}
	return blocks
}

func between(low, high *float64, format func(float64) string) string {
	if low == nil || high == nil {
		return ""
	}
	return format(*low) + " to " + format(*high)
}

func shareText(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func rateText(perSecond float64) string {
	if perSecond >= 1000 {
		return text.Number(int64(perSecond + 0.5))
	}
	return fmt.Sprintf("%.4g", perSecond)
}

func sweepTable(r *bench.Report) *page.Table {
	table := &page.Table{Columns: slices.Concat(page.Columns(page.Setting, "cell"), page.Columns(page.Number, "concurrency"), page.Columns(page.Words, "status"),
		page.Columns(page.Number, "samples", "median", "95% interval", "p90", "p99", "per second", "its interval", r.Config().Unit+"/s", "overlap", "GPU busy", "host memory", "GPU memory"),
		page.Columns(page.Words, "why"))}
	for _, row := range r.Rows() {
		out := page.Row{Cells: page.Cells(r.Cell(row), text.Number(row.Concurrency), string(row.Status), ifMeasured(row.Samples, text.Number),
			ifMeasured(row.MedianMS, milliseconds), between(row.CI95LoMS, row.CI95HiMS, milliseconds), ifMeasured(row.P90MS, milliseconds), ifMeasured(row.P99MS, milliseconds),
			ifMeasured(row.ThroughputPerS, rateText), between(row.ThroughputCI95LoPerS, row.ThroughputCI95HiPerS, rateText), ifMeasured(row.UnitsPerS, rateText),
			ifMeasured(row.OverlapShare, shareText), ifMeasured(row.GPUBusyShare, shareText),
			ifMeasured(row.PeakHostBytes, text.Bytes), ifMeasured(row.PeakGPUBytes, text.Bytes), text.Clip(row.Error, 80))}
		out.Tone = map[bench.Status]page.Tone{bench.Error: page.Bad, bench.Skipped: page.Muted}[row.Status]
		out.Cells[2].Tone = cmp.Or(out.Tone, page.Good)
		table.Rows = append(table.Rows, out)
	}
	return table.Filled()
}

func profileTable(r *bench.Report) *page.Table {
	const perRow = 10
	table := &page.Table{Columns: slices.Concat(page.Columns(page.Number, "total", "count"), page.Columns(page.Words, "kind"), page.Columns(page.Name, "name"))}
	rows, total, shown := r.Rows(), map[int]int{}, map[int]int{}
	for _, op := range r.Profile() {
		total[op.Row]++
	}
	for _, op := range r.Profile() {
		if shown[op.Row]++; shown[op.Row] > perRow {
			continue
		}
		group := r.Name(rows[op.Row])
		if total[op.Row] > perRow {
			group += fmt.Sprintf(": the top %d of %s", perRow, text.Number(total[op.Row]))
		}
		table.Rows = append(table.Rows, page.Row{Group: group, Cells: page.Cells(milliseconds(op.TotalMS), text.Number(op.Count), op.Kind, op.Name)})
	}
	return table
}

func sweepFacts(c bench.Config) page.Facts {
	var f factList
	f.add("command", strings.Join(c.Command, " "))
	if !c.StartedAt.IsZero() {
		f.add("started", c.StartedAt.UTC().Format(time.DateTime)+" UTC")
	}
	f.add("concurrency", map[bench.ConcurrencyMode]string{bench.Handed: "handed to the program", bench.Copies: "copies run at once"}[c.ConcurrencyMode])
	f.add("warm-up", ifMeasured(c.Warmup, func(n int) string { return text.Count(n, "instance") }))
	f.add("checkpoint", c.Checkpoint, ifMeasured(c.CheckpointBytes, text.Bytes))
	f.add("resident once loaded", ifMeasured(c.ResidentBytes, text.Bytes))
	f.add("host", c.Hardware.Host, c.Hardware.CPU)
	for _, gpu := range c.Hardware.GPUs {
		f.add("GPU", gpu.Name, prefixed("driver ", c.Hardware.Driver), prefixed("throttled by ", strings.Join(gpu.Throttling, " and ")))
	}
	f.add("GPU", prefixed("none: ", c.Hardware.NoGPUsReason))
	f.addRevisions(c.SourceRevisions)
	for _, tool := range slices.Sorted(maps.Keys(c.ToolVersions)) {
		f.add(tool, c.ToolVersions[tool])
	}
	f.add("contract", prefixed("SHA-256 ", c.ContractSHA256))
	return page.Facts(f)
}
