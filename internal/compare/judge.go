package compare

import (
	"fmt"
	"math"

	"github.com/tracepact/tracepact/internal/stat"
	"github.com/tracepact/tracepact/internal/text"
)

// level bounds the chance that identical programs show a change in any row.
const level = 0.05

// fewestRuns is what a side needs to show its own noise.
const fewestRuns = 2

// judge gives each row its change and verdict from its runs, and the comparison its outcome.
func (c *Comparison) judge() {
	var tested []*Row
	var p []float64
	for i := range c.Rows {
		r := &c.Rows[i]
		var before, after []float64
		before, r.OldMS = logarithms(r.OldRunsMS)
		after, r.NewMS = logarithms(r.NewRunsMS)
		if r.Verdict = TooFew; r.OldMS != nil && r.NewMS != nil {
			r.ChangePercent = percent(math.Log(*r.NewMS / *r.OldMS))
		}
		if min(len(before), len(after)) >= fewestRuns {
			d := stat.Welch(before, after)
			r.ChangePercent, r.CI95LoPercent, r.CI95HiPercent = percent(d.Mean), percent(d.Lo), percent(d.Hi)
			tested, p = append(tested, r), append(p, d.P)
		}
	}
	regressions := 0
	for i, adjusted := range stat.Holm(p) {
		r := tested[i]
		switch r.P = &adjusted; {
		case adjusted > level:
			r.Verdict = NoChange
		case *r.ChangePercent < 0:
			r.Verdict = Faster
		default:
			r.Verdict = Slower
			if r.Regression = *r.ChangePercent > c.ThresholdPercent; r.Regression {
				regressions++
			}
		}
	}
	c.conclude(regressions, len(c.Rows)-len(tested))
}

func (c *Comparison) conclude(regressions, unjudged int) {
	all, advice := text.Count(len(c.Rows), "label"), "make sets with `tracepact capture --repeat 6`"
	if c.Kind == sweeps {
		all, advice = text.Count(len(c.Rows), "row"), "sweep with `--runs 6`"
	}
	switch {
	case regressions > 0:
		c.Outcome, c.Summary = Regressed, fmt.Sprintf("significantly slower, by more than %g%%: %d of %s", c.ThresholdPercent, regressions, all)
	case min(c.Old.Runs, c.New.Runs) == 1:
		c.Outcome, c.Summary = Inconclusive, "no verdict: one run cannot show the noise between runs; "+advice
	case unjudged > 0:
		c.Outcome, c.Summary = Inconclusive, fmt.Sprintf("no verdict on %d of %s, for want of %d timed runs a side", unjudged, all, fewestRuns)
	default:
		c.Outcome, c.Summary = Passed, fmt.Sprintf("no significant slowdown of more than %g%% in %s", c.ThresholdPercent, all)
	}
	c.OK = c.Outcome == Passed
}

// logarithms also returns the geometric mean, if there are any times.
func logarithms(ms []float64) (logs []float64, mean *float64) {
	if len(ms) == 0 {
		return nil, nil
	}
	sum := 0.0
	for _, t := range ms {
		const tick = 1e-6 // a time of 0 is one below the clock's resolution
		logs = append(logs, math.Log(max(t, tick)))
		sum += logs[len(logs)-1]
	}
	return logs, new(math.Exp(sum / float64(len(ms))))
}

// percent is bounded, since two wild runs give an interval that JSON cannot hold.
func percent(logRatio float64) *float64 { return new(100 * math.Expm1(min(logRatio, 100))) }
