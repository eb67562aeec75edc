package placement_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tracepact/tracepact/placement"
	"github.com/tracepact/tracepact/tune"
)

// This needs a cluster, so the tests only compile it.
func ExampleSlurm() {
	var opts tune.Options
	opts.Output = "tuned"
	opts.Placement.Slurm = &placement.Slurm{Partition: "gpu", GPUs: "1", Retries: 2}
	report, err := tune.Run(context.Background(), "tune.toml", opts)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Totals.MeasuredOK, "candidates were measured")
}
