package schemas

import (
	"encoding/json"
	"fmt"

	"github.com/tracepact/tracepact/internal/text"
)

// maxDocumentBytes bounds the size of a file that Load reads.
const maxDocumentBytes = 128 << 20

// Load reads the JSON file at path into v, and refuses one that breaks the named schema.
func Load(name, path string, v any) error {
	data, err := text.ReadFile(path, maxDocumentBytes)
	if err != nil {
		return err
	}
	var faults []Fault
	if data, err = text.Decode(data); err == nil {
		faults, err = Validate(name, data)
	}
	if err == nil && len(faults) > 0 {
		err = fmt.Errorf("%s", text.Clip(faults[0].Error(), 200))
	}
	if err == nil {
		err = json.Unmarshal(data, v)
	}
	if err != nil {
		return fmt.Errorf("%s is not a valid %s file: %w", path, name, err)
	}
	return nil
}
