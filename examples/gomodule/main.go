// Command checktrace shows tracepact as a library: it checks a bundle's trace
// against a contract. Run `go mod tidy` here once, then `go run . CONTRACT BUNDLE`.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/tracepact/tracepact/contract"
	"github.com/tracepact/tracepact/manifest"
	"github.com/tracepact/tracepact/nsys"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: checktrace CONTRACT BUNDLE")
	}
	ctx := context.Background()
	c, err := contract.Load(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	m, err := manifest.Load(filepath.Join(os.Args[2], manifest.FileName))
	if err != nil {
		log.Fatal(err)
	}
	t, err := nsys.Open(ctx, os.Args[2], nsys.Options{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := contract.Check(ctx, c, t)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("run %s: ok = %t\n", m.Run.ID, result.Ledger.OK)
	for _, f := range result.Ledger.Findings {
		fmt.Println(f.Code, f.Message)
	}
	if !result.Ledger.OK {
		os.Exit(1)
	}
}
