package compare

import (
	"fmt"

	"github.com/tracepact/tracepact/internal/jsonfile"
)

// Schema is the format version of a [Comparison].
const Schema = "tracepact/comparison/1"

// An Outcome is the verdict on a whole comparison.
type Outcome string

// The outcomes.
const (
	Passed       Outcome = "passed"
	Regressed    Outcome = "regressed"    // some row is a regression
	Inconclusive Outcome = "inconclusive" // none is, and some row could not be judged
)

// A Verdict is what the runs show of one row.
type Verdict string

// The verdicts.
const (
	Slower   Verdict = "slower"
	Faster   Verdict = "faster"
	NoChange Verdict = "no change detected"
	TooFew   Verdict = "too few samples"
)

// A Comparison is the document that compare writes.
type Comparison struct {
	Schema  string  `json:"schema"`
	OK      bool    `json:"ok"`
	Outcome Outcome `json:"outcome"`
	// Summary words the outcome.
	Summary string `json:"summary"`
	// Kind is "bundles", whose rows are labels, or "sweeps".
	Kind string `json:"kind"`
	Old  Side   `json:"old"`
	New  Side   `json:"new"`
	// ThresholdPercent is the slowdown that a regression must exceed.
	ThresholdPercent float64 `json:"threshold_percent"`
	// CountChanges come before any time: less work is no speed-up.
	CountChanges []CountChange `json:"count_changes"`
	Rows         []Row         `json:"rows"`
	// Forced are the differences that --force let through.
	Forced   []string `json:"forced"`
	Warnings []string `json:"warnings"`
}

// A Side is OLD or NEW.
type Side struct {
	Path string `json:"path"`
	// Runs is the most that any row has.
	Runs int `json:"runs"`
}

// A CountChange is a label that occurs more or less often than it did.
type CountChange struct {
	Label string `json:"label"`
	// Row names the row of a sweep.
	Row string `json:"row,omitempty"`
	// Old and New are medians over runs, and nil where the contract lacks the label.
	Old *float64 `json:"old"`
	New *float64 `json:"new"`
}

// A Row is the change of one label, or of one row of a sweep.
type Row struct {
	Name    string  `json:"name"`
	Clock   string  `json:"clock"`
	Verdict Verdict `json:"verdict"`
	// Regression says that it is slower, by more than the threshold.
	Regression bool `json:"regression"`
	// OldRunsMS and NewRunsMS hold each run's median, and OldMS and NewMS their geometric means.
	OldRunsMS []float64 `json:"old_runs_ms"`
	NewRunsMS []float64 `json:"new_runs_ms"`
	OldMS     *float64  `json:"old_ms"`
	NewMS     *float64  `json:"new_ms"`
	// ChangePercent is above 0 when NEW takes longer. Its interval is this row's
	// alone, while P is adjusted for the number of rows.
	ChangePercent *float64 `json:"change_percent"`
	CI95LoPercent *float64 `json:"ci95_lo_percent"`
	CI95HiPercent *float64 `json:"ci95_hi_percent"`
	P             *float64 `json:"p_adjusted"`
	// Note says why a side has no runs.
	Note    string   `json:"note,omitempty"`
	Kernels []Kernel `json:"kernels,omitempty"`
}

// A Kernel is a kind of GPU operation that takes longer in a row than it did.
// Its figures are for one instance of the label: medians of the runs' means.
type Kernel struct {
	Name     string  `json:"name"`
	OldMS    float64 `json:"old_ms"`
	NewMS    float64 `json:"new_ms"`
	ChangeMS float64 `json:"change_ms"`
	OldCalls float64 `json:"old_calls"`
	NewCalls float64 `json:"new_calls"`
}

// Load reads what `compare --format json` printed.
func Load(path string) (*Comparison, error) {
	var c Comparison
	if err := jsonfile.Load("comparison", path, &c); err != nil {
		return nil, fmt.Errorf("%w; name a file that `tracepact compare --format json` wrote", err)
	}
	return &c, nil
}
