package audit

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/tracepact/tracepact/bundle"
	"github.com/tracepact/tracepact/contract"
	"github.com/tracepact/tracepact/internal/jsondoc"
	"github.com/tracepact/tracepact/internal/text"
)

// storedLedger reads the bundle's ledger as any JSON reader would, and not by
// Go's lenient rules for keys.
func (a *auditor) storedLedger() (*jsondoc.Document, error) {
	data, err := a.b.ReadFile(bundle.LedgerFile)
	if err != nil {
		return nil, err
	}
	doc, err := jsondoc.Parse(data)
	if err == nil && len(doc.Repeated) > 0 {
		err = fmt.Errorf("the key %s is written twice", text.Quote(doc.Repeated[0]))
	}
	return doc, err
}

func (a *auditor) storedVerdict() (ok, known bool) {
	if doc, err := a.storedLedger(); err == nil {
		object, _ := doc.Value.(map[string]any)
		ok, known = object["ok"].(bool)
	}
	return ok, known
}

// checkLedger compares numbers, codes, verdicts and instances. Wording may
// change between releases, so it must be the same only where this very release
// wrote it.
func (a *auditor) checkLedger(ledger *contract.Ledger) Check {
	if _, err := a.file(bundle.LedgerFile); err != nil {
		return notChecked("%v", err)
	}
	stored, err := a.storedLedger()
	if err != nil {
		return failed("%s: %v", bundle.LedgerFile, err)
	}
	var computed *jsondoc.Document
	data, err := json.Marshal(ledger)
	if err == nil {
		computed, err = jsondoc.Parse(data)
	}
	if err != nil {
		return notChecked("%v", err)
	}
	sameRelease := a.m.Writer == a.receipt.Auditor && !strings.HasSuffix(a.m.Writer, "devel") && !strings.HasSuffix(a.m.Writer, "dirty")
	var faults, reworded []string
	for _, d := range jsondoc.Diff(stored, computed) {
		if wording := slices.Contains([]string{"message", "expected"}, path.Base(d.Pointer)); wording && !sameRelease {
			reworded = append(reworded, d.Pointer)
			continue
		}
		var label int
		place := d.Pointer
		if n, _ := fmt.Sscanf(d.Pointer, "/labels/%d", &label); n == 1 {
			place += " (" + text.Quote(ledger.Labels[label].Name) + ")"
		}
		faults = append(faults, fmt.Sprintf("%s has %s at %s; the export and the contract give %s", bundle.LedgerFile, d.Got, place, d.Want))
	}
	c := passed("%s is what the export and the contract give", bundle.LedgerFile).unless(faults)
	if len(reworded) > 0 {
		c = c.warn("%s is worded otherwise at %s, by another release or by an edit; rely on the ledger in the JSON receipt", bundle.LedgerFile, text.QuoteAll(reworded))
	}
	return c
}
