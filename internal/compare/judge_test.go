package compare

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/tracepact/tracepact/internal/jsonfile"
)

type simulation struct {
	labels, oldRuns, newRuns int
	// shared is the part of the 2% noise's variance that a run's labels have in common.
	shared float64
	// slowdown is that of the first label.
	slowdown float64
}

// run returns the shares of comparisons that fail, that blame the first label,
// and whose interval for it holds the truth.
func (s simulation) run(trials int) (failed, caught, covered float64) {
	rng := rand.New(rand.NewPCG(1, uint64(s.labels)))
	for range trials {
		c := Comparison{Rows: make([]Row, s.labels), Old: Side{Runs: s.oldRuns}, New: Side{Runs: s.newRuns}}
		for run := range s.oldRuns + s.newRuns {
			luck := math.Sqrt(s.shared) * rng.NormFloat64()
			for i := range c.Rows {
				r, ms := &c.Rows[i], float64(1+i)*(1+0.02*(luck+math.Sqrt(1-s.shared)*rng.NormFloat64()))
				switch {
				case run < s.oldRuns:
					r.OldRunsMS = append(r.OldRunsMS, ms)
				case i == 0:
					r.NewRunsMS = append(r.NewRunsMS, ms*(1+s.slowdown))
				default:
					r.NewRunsMS = append(r.NewRunsMS, ms)
				}
			}
		}
		c.judge()
		share := func(happened bool) float64 { return map[bool]float64{true: 1 / float64(trials)}[happened] }
		first := c.Rows[0]
		failed += share(!c.OK)
		caught += share(first.Regression)
		covered += share(*first.CI95LoPercent <= 100*s.slowdown && 100*s.slowdown <= *first.CI95HiPercent)
	}
	return failed, caught, covered
}

func TestIdenticalProgramsRarelyFail(t *testing.T) {
	for _, s := range []simulation{
		{labels: 20, oldRuns: 6, newRuns: 6}, {labels: 100, oldRuns: 6, newRuns: 6}, {labels: 20, oldRuns: 6, newRuns: 6, shared: 0.8},
		{labels: 1, oldRuns: 6, newRuns: 6}, {labels: 20, oldRuns: 2, newRuns: 2}, {labels: 20, oldRuns: 10, newRuns: 2}, {labels: 20, oldRuns: 20, newRuns: 3},
	} {
		failed, _, covered := s.run(2000)
		t.Logf("%+v: %.1f%% fail, %.1f%% of intervals hold the truth", s, 100*failed, 100*covered)
		if failed > 0.05 || covered < 0.935 {
			t.Error("want at most 5%, and about 95%")
		}
	}
}

func TestASlowdownIsCaught(t *testing.T) {
	_, caught, covered := simulation{labels: 20, oldRuns: 6, newRuns: 6, slowdown: 0.10}.run(2000)
	t.Logf("%.1f%% are caught, %.1f%% of intervals hold the truth", 100*caught, 100*covered)
	if caught < 0.95 || covered < 0.935 {
		t.Error("want at least 95%, and about 95%")
	}
}

func TestSwappingSidesMirrorsTheVerdict(t *testing.T) {
	times := rapid.SliceOfN(rapid.Float64Range(0, 1e9), 0, 8)
	rapid.Check(t, func(t *rapid.T) {
		a, b := times.Draw(t, "a"), times.Draw(t, "b")
		judged := func(before, after []float64) Verdict {
			c := Comparison{Schema: Schema, Kind: bundles, CountChanges: []CountChange{}, Forced: []string{}, Warnings: []string{},
				Rows: []Row{{Clock: "cpu", OldRunsMS: append([]float64{}, before...), NewRunsMS: append([]float64{}, after...)}}}
			c.judge()
			if _, err := jsonfile.Marshal("comparison", c); err != nil {
				t.Fatal(err)
			}
			return c.Rows[0].Verdict
		}
		mirror := map[Verdict]Verdict{Slower: Faster, Faster: Slower, NoChange: NoChange, TooFew: TooFew}
		if there, back := judged(a, b), judged(b, a); back != mirror[there] || (there == TooFew) != (min(len(a), len(b)) < 2) {
			t.Fatalf("%s one way, and %s the other", there, back)
		}
	})
}
