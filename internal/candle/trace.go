package candle

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/tracepact/tracepact/contract"
	"github.com/tracepact/tracepact/internal/text"
	"github.com/tracepact/tracepact/manifest"
	"github.com/tracepact/tracepact/nsys"
	"github.com/tracepact/tracepact/trace"
)

// Contract returns the contract that a manifest implies. The trace settles
// whether a colon in a label ends the name of a domain.
func Contract(m *manifest.Manifest, t *trace.Trace) (*contract.Contract, error) {
	domains := map[string]bool{"": true}
	for _, domain := range t.Ranges.Domain {
		if domain != 0 {
			domains[t.Strings[domain]] = true
		}
	}
	cpu := set(m.CPUOnlyLabels)
	var rules []map[string]any
	for _, label := range m.RequiredLabels {
		rule := map[string]any{"name": label, "on": "gpu", "threads": "same"}
		if cpu[label] {
			rule["on"] = "cpu"
		}
		if domain, rest, ok := strings.Cut(label, ":"); ok && domains[domain] {
			rule["domain"], rule["match"] = domain, "^"+regexp.QuoteMeta(rest)+"$"
		}
		rules = append(rules, rule)
	}
	data, err := toml.Marshal(map[string]any{"label": rules})
	if err != nil {
		return nil, err
	}
	return contract.Parse("the manifest's labels", data)
}

// Differences compares the rows of the required labels with the report as
// computed from the trace, and says how many cells it compared.
func (p Projection) Differences(ctx context.Context, m *manifest.Manifest, x *trace.Index) (found []string, cells int, err error) {
	report, err := nsys.FindReport(Report)
	if err != nil {
		return nil, 0, err
	}
	rows, err := report.Rows(ctx, x)
	if err != nil {
		return nil, 0, err
	}
	columns := make([]string, len(report.Columns))
	for i, title := range report.Columns {
		columns[i] = column(title)
	}
	computed, required := Projection{}, set(m.RequiredLabels)
	for row := range rows {
		computed.add(required, columns, row)
	}
	for _, label := range m.RequiredLabels {
		got, want := p[label], computed[label]
		if len(got) != len(want) {
			found = append(found, fmt.Sprintf("%s has %s in the CSV; the trace gives %d", text.Quote(label), text.Count(len(got), "row"), len(want)))
		}
		if len(got) != 1 || len(want) != 1 {
			continue
		}
		for i, name := range columns {
			if cell, ok := got[0][name]; ok && (strings.HasSuffix(name, "ns") || name == "numgpuops") {
				if cells++; strings.ReplaceAll(cell, ",", "") != want[0][name] {
					found = append(found, fmt.Sprintf("%s has %s %s in the CSV; the trace gives %s", text.Quote(label), report.Columns[i], text.Quote(cell), want[0][name]))
				}
			}
		}
	}
	return found, cells, ctx.Err()
}
