package main

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/tracepact/tracepact/internal/overview"
	"github.com/tracepact/tracepact/internal/report"
	"github.com/tracepact/tracepact/internal/report/page"
	"github.com/tracepact/tracepact/internal/timeline"
	"github.com/tracepact/tracepact/manifest"
	"github.com/tracepact/tracepact/nsys"
	"github.com/tracepact/tracepact/trace"
)

// A subject is what a report is about, with its ways of being written.
type subject struct {
	// page lays it out. Only a page for HTML is worth its timeline.
	page func(html bool) *page.Page
	// text, if it is not nil, is how the verb that made the subject prints it.
	text func(*report.Terminal)
	// perfetto is nil without a trace.
	perfetto func(io.Writer) error
	// document and its schema are for --format json.
	document any
	schema   string

	verdict error // nil, errFailed or errUnchecked
	altered bool
	inputs  []string
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func openSubject(cmd *cobra.Command, path, format string) (*subject, error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() && format == "perfetto" {
		return traceSubject(cmd, path)
	}
	return bundleSubject(cmd, path)
}

func traceSubject(cmd *cobra.Command, path string) (*subject, error) {
	t, err := readTrace(cmd, path, false)
	if err != nil {
		return nil, err
	}
	return &subject{inputs: []string{path}, verdict: errUnchecked, perfetto: func(w io.Writer) error {
		return report.Perfetto(cmd.Context(), w, timeline.New(trace.NewIndex(t), nil), t.Info.Tags[manifest.TagGenerated] != "", false)
	}}, nil
}

func bundleSubject(cmd *cobra.Command, dir string) (*subject, error) {
	p := progress{what: "reading events"}
	defer p.clear()
	b, err := overview.OpenBundle(cmd.Context(), dir, nsys.Options{Nsys: nsysFlag(cmd), Progress: p.update})
	if err != nil {
		return nil, err
	}
	s := &subject{document: b, schema: "overview", verdict: verdictError(b.Verdict), altered: b.Verdict == overview.Altered, inputs: b.Files}
	s.page = func(html bool) *page.Page {
		if html {
			return report.BundlePage(b, b.View(timeline.PageLimits()))
		}
		return report.BundlePage(b, nil)
	}
	if b.Trace() != nil {
		s.perfetto = func(w io.Writer) error {
			return report.Perfetto(cmd.Context(), w, b.Timeline(), b.Generated, s.altered)
		}
	}
	return s, nil
}

func verdictError(v overview.Verdict) error {
	switch v {
	case overview.Verdict(manifest.Passed):
		return nil
	case overview.Verdict(manifest.Failed), overview.Altered:
		return errFailed
	}
	return errUnchecked
}
