package manifest

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tracepact/tracepact/internal/text"
	"github.com/tracepact/tracepact/schemas"
)

// maxBytes bounds the size of a manifest.
const maxBytes = 64 << 20

// Load reads the manifest in a file, and refuses one that is not valid.
func Load(path string) (*Manifest, error) {
	data, err := text.ReadFile(path, maxBytes)
	if err == nil {
		data, err = text.Decode(data)
	}
	if err != nil {
		return nil, err
	}
	var m Manifest
	faults, err := schemas.Validate("capture", data)
	if err == nil && len(faults) == 0 {
		err = json.Unmarshal(data, &m)
		faults = m.Faults()
	}
	if err = errors.Join(err, joinFaults(faults)); err != nil {
		return nil, fmt.Errorf("%s is not a valid manifest; restore or capture it again: %w", path, err)
	}
	return &m, nil
}

// Marshal returns the manifest as JSON, after validating it.
func (m *Manifest) Marshal() ([]byte, error) {
	if err := joinFaults(m.Faults()); err != nil {
		return nil, fmt.Errorf("the manifest is not valid: %w", err)
	}
	return schemas.Marshal("capture", m)
}

func joinFaults(faults []schemas.Fault) error {
	errs := make([]error, len(faults))
	for i, f := range faults {
		errs[i] = f
	}
	return errors.Join(errs...)
}
