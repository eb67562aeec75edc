package contract_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tracepact/tracepact/contract"
	"github.com/tracepact/tracepact/nsys"
)

func ExampleCheck() {
	ctx := context.Background()
	c, err := contract.Parse("contract.toml", []byte(`
[[label]]
name  = "fwd"
count = 10
on    = "gpu"`))
	if err != nil {
		log.Fatal(err)
	}
	t, err := nsys.Open(ctx, "../fixtures/generated-training", nsys.Options{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := contract.Check(ctx, c, t)
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range result.Ledger.Findings {
		fmt.Printf("%s: %s\n", f.Code, f.Message)
	}
	// Output: missing-label: no `fwd`; the trace has `forward`
}
