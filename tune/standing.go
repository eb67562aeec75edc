package tune

import (
	"slices"
	"strconv"
	"strings"
)

// NoGateNotice is carried by every rendering of a report whose gate is not full.
const NoGateNotice = "NO CONVERGENCE GATE: there was no PTX to check, so nothing shows that these configurations are safe to launch."

// Caveats returns what a reader must be told before any number: that there was
// no gate, that the numbers are estimates, or that they were recorded elsewhere.
// Every rendering shows them all.
func (r *Report) Caveats() (notices []string) {
	if r.ConvergenceGate != GateFull {
		notices = append(notices, NoGateNotice)
	}
	switch r.MeasurementKind {
	case Estimated:
		notices = append(notices, "ESTIMATED: nothing was run. Every number here is estimated, and no winner is chosen from estimates.")
	case Unmeasured:
		notices = append(notices, "UNMEASURED: nothing was timed, so no winner is chosen.")
	}
	if r.RecordedIn != "" {
		notices = append(notices, "REPLAY: these timings were recorded elsewhere ("+r.RecordedIn+"), and no contract proves them. Their intervals are within one run, so they leave out the noise between runs.")
	}
	if r.AllowUnsafeReason != nil {
		notices = append(notices, "UNSAFE: refused candidates were allowed to run, and cannot be chosen. The reason given: "+*r.AllowUnsafeReason)
	}
	return notices
}

// A Standing is all that a report claims of a candidate, in words for people.
type Standing string

// The standings.
const (
	Winner      Standing = "chosen"
	Tied        Standing = "indistinguishable"
	Slower      Standing = "slower"
	Undecided   Standing = "undecided" // a finalist, where there is no winner
	ScreenedOut Standing = "screened out"
	UnsafeFast  Standing = "refused but faster"
	Refused     Standing = "refused"
	Failed      Standing = "failed"
	Shortlisted Standing = "shortlisted"
	NotMeasured Standing = "not measured"
)

// Standing returns the standing of one of r's candidates.
func (r *Report) Standing(c *Candidate) Standing {
	switch {
	case slices.ContainsFunc(r.RejectedFaster, func(f RejectedFaster) bool { return f.ID == c.ID }):
		return UnsafeFast
	case c.Verdict == Disqualified:
		return Refused
	case !c.Verdict.Admitted() || c.MeasurementStatus == StatusError || c.MeasurementStatus == StatusTimeout:
		return Failed
	case slices.Contains(r.Shortlist, c.ID):
		return Shortlisted
	case c.Summary == nil || r.MeasurementKind != Measured:
		return NotMeasured
	case c.ScreenedOut:
		return ScreenedOut
	case r.Chosen == nil:
		return Undecided
	case c.ID == r.Chosen.ID:
		return Winner
	case slices.Contains(r.Indistinguishable, c.ID):
		return Tied
	}
	return Slower
}

// Candidate returns the candidate with an id, or nil.
func (r *Report) Candidate(id string) *Candidate {
	for i := range r.Candidates {
		if r.Candidates[i].ID == id {
			return &r.Candidates[i]
		}
	}
	return nil
}

// A Setting is the value of one parameter.
type Setting struct{ Name, Value string }

// ParseConfig splits a config into its settings. A value that holds a space, a
// quote or a control character is written there in quotes, as in Go.
func ParseConfig(config string) (settings []Setting) {
	for {
		name, rest, ok := strings.Cut(strings.TrimLeft(config, " "), "=")
		if !ok {
			return settings
		}
		var value string
		if quoted, err := strconv.QuotedPrefix(rest); err == nil && quoted[0] == '"' {
			value, _ = strconv.Unquote(quoted)
			config = rest[len(quoted):]
		} else {
			value, config, _ = strings.Cut(rest, " ")
		}
		settings = append(settings, Setting{name, value})
	}
}

// OK reports whether a run gave what was asked of it: a winner that no refused
// candidate beats, a shortlist or, in a dry run, an admitted candidate.
func (r *Report) OK() bool {
	switch r.MeasurementKind {
	case Measured:
		return r.Chosen != nil && len(r.RejectedFaster) == 0
	case Estimated:
		return len(r.Shortlist) > 0
	}
	return r.Totals.Admitted > 0
}

// Inconclusive reports whether a run that is not OK could not be made, which
// is so unless its checks failed: the gate, a contract or an output check.
func (r *Report) Inconclusive() bool {
	failed := func(c Candidate) bool {
		return c.Verdict == Disqualified || c.FailedAt == "contract" || c.FailedAt == "verify"
	}
	tooFew := slices.ContainsFunc(r.Candidates, func(c Candidate) bool { return c.Verdict.Admitted() && c.MeasurementStatus == StatusOK })
	return !r.OK() && r.Chosen == nil && (tooFew || !slices.ContainsFunc(r.Candidates, failed))
}
