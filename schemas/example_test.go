package schemas_test

import (
	"fmt"
	"log"

	"github.com/tracepact/tracepact/schemas"
)

func ExampleValidate() {
	faults, err := schemas.Validate("doctor", []byte(`{"ok": "yes", "checks": []}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(faults[0])
	// Output: /ok: expected boolean, but got string
}
