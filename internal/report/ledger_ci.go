package report

import (
	"fmt"

	"github.com/tracepact/tracepact/contract"
)

// CheckVerdicts returns a ledger for CI, with a case for the trace as a whole
// and one for each label. Annotations point into the contract's file, at the
// line of each label.
func CheckVerdicts(ledger *contract.Ledger, tracePath, contractPath string, rules []contract.Label) *Verdicts {
	lines := map[string]int{}
	for _, rule := range rules {
		lines[rule.Name] = rule.Line
	}
	v := &Verdicts{Verb: "check", Subject: tracePath, OK: ledger.OK, Summary: ledgerSummary(ledger), Header: ledgerHeader}
	cases, index := []Case{{Name: "the whole trace"}}, map[string]int{}
	for _, l := range ledger.Labels {
		index[l.Name], cases = len(cases), append(cases, Case{Name: l.Name})
		v.Rows = append(v.Rows, ledgerRow(l))
	}
	add := func(f contract.Finding, word, level string) {
		line := fmt.Sprintf("%s [%s] %s", word, f.Code, f.Message)
		if c := &cases[index[f.Label]]; level == "error" && c.State == CasePassed {
			c.State, c.Message = CaseFailed, line
		} else {
			c.Details = append(c.Details, line)
		}
		v.Lines = append(v.Lines, fmt.Sprintf("%s `%s`: %s", word, f.Code, f.Message))
		v.Annotations = append(v.Annotations, Annotation{level, contractPath, lines[f.Label], string(f.Code), f.Message})
	}
	for _, f := range ledger.Findings {
		add(f, "finding", "error")
	}
	for _, f := range ledger.Warnings {
		add(f, "warning", "warning")
	}
	v.Suites = []Suite{{Name: tracePath, Cases: cases}}
	return v
}

func okCell(ok bool) string {
	if ok {
		return "ok"
	}
	return "FAILED"
}
