package tune_test

import (
	"fmt"
	"log"

	"github.com/tracepact/tracepact/tune"
)

func ExampleLoad() {
	r, err := tune.Load("../fixtures/tuning/generated-refused.json")
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range r.Candidates {
		fmt.Printf("%s: %s\n", c.Config, r.Standing(&c))
	}
	fmt.Println(r.Chosen.Flags())
	// Output:
	// block_x=32 tile=256: chosen
	// block_x=64 tile=256: refused but faster
	// block_x=128 tile=256: refused
	// [-Dblock_x=32 -Dtile=256] <nil>
}

func ExampleParseConfig() {
	fmt.Printf("%q\n", tune.ParseConfig(`tile=16 type="long long" flag=`))
	// Output: [{"tile" "16"} {"type" "long long"} {"flag" ""}]
}
