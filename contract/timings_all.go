package contract

import (
	"iter"

	"github.com/tracepact/tracepact/trace"
)

// AllTimings yields each instance of each label, with the label's index in the
// ledger. It pays once for the set-up that Timings pays for on each call.
func (r *Result) AllTimings() iter.Seq2[int, Timing] {
	return func(yield func(int, Timing) bool) {
		var ranges [2][]int32
		for _, l := range r.labels {
			ranges[l.scope] = append(ranges[l.scope], l.ranges...)
		}
		busy := [2][]int64{r.index.Busy(ranges[0], trace.SameThread), r.index.Busy(ranges[1], trace.SameProcess)}
		more := true
		for i := 0; more && i < len(r.labels); i++ {
			l := r.labels[i]
			l.timings(busy[l.scope], func(t Timing) bool {
				more = yield(i, t)
				return more
			})
			busy[l.scope] = busy[l.scope][len(l.ranges):]
		}
	}
}
