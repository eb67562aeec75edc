package contract

import (
	"fmt"
	"sync"

	"github.com/tracepact/tracepact/internal/tomlfile"
)

// Lines returns a function that gives the line of a label's name in the
// contract's source, or 0 for a name that it lacks.
func (c *Contract) Lines() func(label string) int {
	lines := sync.OnceValue(func() map[string]int {
		var doc document
		lines := map[string]int{}
		if file, err := tomlfile.Decode("", c.source, &doc); err == nil {
			for i, l := range doc.Labels {
				lines[l.Name] = file.Line(fmt.Sprintf("label.%d.name", i))
			}
		}
		return lines
	})
	return func(label string) int { return lines()[label] }
}
