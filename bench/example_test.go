package bench_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tracepact/tracepact/bench"
)

func ExampleRun() {
	report, err := bench.Run(context.Background(), "../examples/server/spec.toml", bench.Options{Profile: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(report)
	if err := report.Close(); err != nil {
		log.Fatal(err)
	}
}

func ExampleLoad() {
	report, err := bench.Load("testdata/sweep.json") // of generated traces
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Column(bench.ColumnStatus), report.Config().Map()[bench.KeyCacheMode])
	for _, row := range report.Rows()[:2] {
		fmt.Println(report.Name(row), *row.MedianMS)
	}
	// Output:
	// [ok ok error error ok ok skipped skipped] warm
	// ms=2 status=fine concurrency=1 2.0035
	// ms=2 status=fine concurrency=2 2.0035
}
