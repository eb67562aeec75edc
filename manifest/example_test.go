package manifest_test

import (
	"fmt"
	"log"

	"github.com/tracepact/tracepact/manifest"
)

func ExampleLoad() {
	m, err := manifest.Load("../fixtures/captured-pipeline/capture-manifest.json")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Run.ID, m.Status, m.CPUOnlyLabels)
	// Output: fixture-pipeline passed [load step sort checksum]
}
