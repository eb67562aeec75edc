package proven

import (
	"context"
	"fmt"
	"iter"

	"github.com/tracepact/tracepact/bundle"
	"github.com/tracepact/tracepact/contract"
	"github.com/tracepact/tracepact/nsys"
	"github.com/tracepact/tracepact/trace"
)

// Check reads the bundle's trace, for what timings.csv does not hold.
func (b *Bundle) Check(ctx context.Context) (*contract.Result, error) {
	c, err := b.Contract()
	if err != nil {
		return nil, err
	}
	t, err := nsys.Open(ctx, b.Path(bundle.ExportFile), nsys.Options{})
	if err != nil {
		return nil, err
	}
	check, err := contract.Check(ctx, c, t)
	if err == nil && !check.Ledger.OK {
		err = fmt.Errorf("%s: its trace breaks its contract; `tracepact audit` says more", b.Dir)
	}
	return check, err
}

// Launched yields the GPU operations of some instances of a label. Where
// instances overlap, an operation comes once for each, as it counts in each one's time.
func Launched(check *contract.Result, label string, instances []Instance) iter.Seq[int32] {
	scope := trace.SameThread
	for _, l := range check.Ledger.Labels {
		if l.Name == label && l.Basis == contract.BasisProcess {
			scope = trace.SameProcess
		}
	}
	wanted := make(map[[3]int64]bool, len(instances))
	for _, i := range instances {
		wanted[[3]int64{i.PID, i.TID, i.StartNS}] = i.Timed
	}
	return func(yield func(int32) bool) {
		x := check.Index()
		for t := range check.Timings(label) {
			if !wanted[[3]int64{t.PID, t.TID, t.StartNS}] {
				continue
			}
			for call := range x.Inside(t.Range, scope) {
				for op := range x.Launched(call) {
					if !yield(op) {
						return
					}
				}
			}
		}
	}
}

// Outlives returns for how many nanoseconds an instance's GPU work goes on after
// its range. If it does, the CPU clock times only the launch.
func Outlives(t contract.Timing) int64 {
	if t.GPUOps == 0 {
		return 0
	}
	return max(t.GPUStartNS+t.GPUSpanNS-t.EndNS, 0)
}
