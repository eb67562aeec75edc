package nsys_test

import (
	"context"
	"log"
	"os"

	"github.com/tracepact/tracepact/nsys"
	"github.com/tracepact/tracepact/trace"
)

func Example() {
	ctx := context.Background()
	t, err := nsys.Open(ctx, "../fixtures/generated-training", nsys.Options{})
	if err != nil {
		log.Fatal(err)
	}
	report, err := nsys.FindReport("cuda_gpu_mem_time_sum")
	if err != nil {
		log.Fatal(err)
	}
	if err := report.WriteCSV(ctx, os.Stdout, trace.NewIndex(t)); err != nil {
		log.Fatal(err)
	}
	// Output:
	// Time (%),Total Time (ns),Count,Avg (ns),Med (ns),Min (ns),Max (ns),StdDev (ns),Operation
	// 100.0,982302,20,49115.1,46498.0,2224,100108,48065.4,[CUDA memcpy Host-to-Device]
}
