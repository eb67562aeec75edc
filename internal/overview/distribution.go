package overview

import (
	"math"
	"slices"

	"github.com/tracepact/tracepact/contract"
	"github.com/tracepact/tracepact/internal/proven"
	"github.com/tracepact/tracepact/internal/stat"
	"github.com/tracepact/tracepact/internal/timeline"
	"github.com/tracepact/tracepact/trace"
)

// A Label holds the distributions of one label's timed instances: on the CPU
// clock and, for those that launched work, on the two GPU clocks.
type Label struct {
	Name   string         `json:"name"`
	Clocks []Distribution `json:"clocks"`
}

// A Distribution describes the durations of a label's instances on one clock.
type Distribution struct {
	Clock    string  `json:"clock"`
	Count    int     `json:"count"`
	MinNS    int64   `json:"min_ns"`
	MedianNS float64 `json:"median_ns"`
	// P90NS is nil below 10 instances, and P99NS below 100.
	P90NS   *float64 `json:"p90_ns"`
	P99NS   *float64 `json:"p99_ns"`
	MaxNS   int64    `json:"max_ns"`
	TotalNS float64  `json:"total_ns"`
	// Histogram counts instances in bins from MinNS to MaxNS that are equally
	// wide, or equal in ratio if Logarithmic.
	Histogram   []int `json:"histogram"`
	Logarithmic bool  `json:"logarithmic"`
	// Slowest is the number of the longest instance, and SlowestRange its index in the trace.
	Slowest      int   `json:"slowest_instance"`
	SlowestRange int32 `json:"-"`
}

const bins = 32

// A sample gathers the durations of a Distribution.
type sample struct {
	Distribution
	durations []float64
}

func (s *sample) add(ns int64, t *contract.Timing) {
	if len(s.durations) == 0 || ns > s.MaxNS {
		s.MaxNS, s.Slowest, s.SlowestRange = ns, t.Number, t.Range
	}
	s.durations = append(s.durations, float64(ns))
	s.TotalNS += float64(ns)
}

func (s *sample) describe(clock string) Distribution {
	slices.Sort(s.durations)
	d := s.Distribution
	d.Clock, d.Count, d.MinNS = clock, len(s.durations), int64(s.durations[0])
	if d.MedianNS = stat.Median(s.durations); d.Count >= 10 {
		d.P90NS = new(stat.Quantile(s.durations, 0.9))
	}
	if d.Count >= 100 {
		d.P99NS = new(stat.Quantile(s.durations, 0.99))
	}
	// One slow warm-up would otherwise leave all the rest in the first bin.
	d.Logarithmic = d.MinNS > 0 && d.MaxNS/10 > d.MinNS
	scale := func(ns float64) float64 {
		if d.Logarithmic {
			return math.Log(ns)
		}
		return ns
	}
	d.Histogram = make([]int, bins)
	least := scale(float64(d.MinNS))
	width := scale(float64(d.MaxNS)) - least
	for _, ns := range s.durations {
		bin := bins / 2
		if width > 0 {
			bin = min(int((scale(ns)-least)/width*bins), bins-1)
		}
		d.Histogram[bin]++
	}
	return d
}

// measureLabels returns the labels' distributions, and the instance that each
// range is. A range that two rules match is shown as the first's.
func measureLabels(result *contract.Result) ([]Label, []timeline.Instance) {
	rules := result.Ledger.Labels
	instances := make([]timeline.Instance, result.Index().Trace().Ranges.Len())
	samples := make([][3]sample, len(rules))
	for i, t := range result.AllTimings() {
		if instance := &instances[t.Range]; instance.Label == 0 {
			instance.Label, instance.Number = int32(i+1), int32(t.Number)
			if rules[i].Basis == contract.BasisProcess {
				instance.Scope = trace.SameProcess
			}
		}
		if t.Status != contract.Timed {
			continue
		}
		samples[i][0].add(t.CPUNS, &t)
		if t.GPUOps > 0 {
			samples[i][1].add(t.GPUSpanNS, &t)
			samples[i][2].add(t.GPUBusyNS, &t)
		}
	}
	labels := make([]Label, len(rules))
	for i, rule := range rules {
		labels[i] = Label{rule.Name, []Distribution{}}
		for c, clock := range []string{proven.CPU, proven.GPUSpan, proven.GPUBusy} {
			if s := &samples[i][c]; len(s.durations) > 0 {
				labels[i].Clocks = append(labels[i].Clocks, s.describe(clock))
			}
		}
	}
	return labels, instances
}
