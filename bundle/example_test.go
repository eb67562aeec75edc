package bundle_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tracepact/tracepact/bundle"
)

func ExampleValidate() {
	v, err := bundle.Validate(context.Background(), "../fixtures/captured-pipeline/capture-manifest.json")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(v.OK, v.Kind, v.Faults)
	// Output: true captured []
}
