package trace_test

import (
	"fmt"

	"github.com/tracepact/tracepact/trace"
)

// A kernel belongs to the range that launched it, even if it runs long after.
func ExampleMeter() {
	t := &trace.Trace{
		Strings:   []string{"", "forward", "cudaLaunchKernel", "gemm"},
		Processes: []trace.Process{{PID: 1}},
		Threads:   []trace.Thread{{Process: 0, TID: 1}},
		Ranges:    trace.Ranges{Start: []int64{0}, End: []int64{10}, Thread: []int32{0}, Text: []trace.StringID{1}},
		Calls:     trace.Calls{Start: []int64{2}, End: []int64{4}, Thread: []int32{0}, Correlation: []int64{7}, Name: []trace.StringID{2}},
		Ops: trace.Ops{
			Start: []int64{50}, End: []int64{90}, Process: []int32{0}, Correlation: []int64{7},
			Kind: []trace.OpKind{trace.Kernel}, Name: []trace.StringID{3},
		},
	}
	work := trace.NewIndex(t).Meter(trace.Filter{}).Measure(0)
	fmt.Println(work.Ops(), "operation, from", work.Start, "to", work.End)
	// Output: 1 operation, from 50 to 90
}
