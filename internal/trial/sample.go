package trial

import (
	"fmt"
	"slices"

	"github.com/tracepact/tracepact/contract"
	"github.com/tracepact/tracepact/internal/proven"
	"github.com/tracepact/tracepact/internal/stat"
	"github.com/tracepact/tracepact/internal/text"
)

// sample times the measured label in a trace that passed its contract, and
// refuses timings that would mislead.
func (r *Request) sample(held *contract.Contract, check *contract.Result, p *Process, result *Result) error {
	m, name := r.Measure, text.Quote(r.Measure.Label)
	threadsWritten := slices.ContainsFunc(held.Labels(), func(l contract.Label) bool { return l.Name == m.Label && l.ThreadsWritten })
	var instances []Instance
	var busy, span int64
	processes := map[int64]*warmup{}
	for t := range check.Timings(m.Label) {
		w := processes[t.PID]
		if w == nil {
			w = &warmup{skipped: t.Status == contract.Skipped}
			processes[t.PID] = w
		}
		switch {
		case t.Status != contract.Timed:
			continue
		case t.OtherThreadOps > 0 && !threadsWritten:
			return failf(StageClock, `other threads launched %s during %s, which its time leaves out; in the contract, write threads = "process" to count them or threads = "same" not to`,
				text.Count(t.OtherThreadOps, "GPU operation"), name)
		case m.Clock == proven.CPU && proven.Outlives(t) > 0:
			return failf(StageClock, `the GPU work of %s outlives the range by %s, so the CPU clock times only its launch; write clock = "gpu-busy", or synchronise inside the range`,
				name, text.Duration(float64(proven.Outlives(t))))
		case m.Clock != proven.CPU && t.GPUOps == 0:
			continue // of a mixed label: it has no GPU time, which is not a time of 0
		}
		i := Instance{NS: t.CPUNS}
		switch m.Clock {
		case proven.GPUBusy:
			i.NS = t.GPUBusyNS
		case proven.GPUSpan:
			i.NS = t.GPUSpanNS
		}
		w.timed, instances = append(w.timed, len(instances)), append(instances, i)
		busy, span = busy+t.GPUBusyNS, span+t.GPUSpanNS
	}
	for _, w := range processes {
		for _, i := range w.timed[:w.count(m.Warmup)] {
			instances[i].Warmup = true
		}
	}
	if p.Reduce(instances); p.Kept == 0 {
		return failf(StageClock, "of %s of %s, none is left after the warm-up; run it more often, or lower warmup under [measure]", text.Count(len(instances), "timed instance"), name)
	}
	if warning := fmt.Sprintf("the GPU is busy for under half the span of %s, so gpu-busy and gpu-span may rank candidates differently", name); 2*busy < span && !slices.Contains(result.Warnings, warning) {
		result.Warnings = append(result.Warnings, warning)
	}
	if started := check.Index().Trace().Info.StartedAt; !started.IsZero() {
		p.EpochNS = started.UnixNano()
	}
	return nil
}

// A warmup holds the positions of one process's timed instances, and whether
// the contract skipped its first.
type warmup struct {
	timed   []int
	skipped bool
}

func (w *warmup) count(written *int) int {
	switch {
	case written != nil:
		return min(*written, len(w.timed))
	case w.skipped || len(w.timed) < 2:
		return 0
	}
	return 1
}

// Reduce makes a process's one sample from its instances.
func (p *Process) Reduce(instances []Instance) {
	var times []float64
	for _, i := range instances {
		if !i.Warmup {
			times = append(times, float64(i.NS))
		}
	}
	if kept := stat.TrimIQR(times); len(kept) > 0 {
		p.MedianNS, p.Kept, p.Outliers = stat.Median(kept), len(kept), len(times)-len(kept)
	}
}
