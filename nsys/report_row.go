package nsys

import (
	"encoding/json"
	"strconv"
	"strings"
)

// A rowWriter appends cells to a buffer: as CSV, as JSON when it has keys, or
// plain, with where each starts.
type rowWriter struct {
	buf    []byte
	column int
	keys   [][]byte
	plain  bool
	starts []int
}

func (w *rowWriter) next() {
	switch {
	case w.plain:
		w.starts = append(w.starts, len(w.buf))
	case w.keys != nil:
		w.buf = append(w.buf, ',')
		if w.column == 0 {
			w.buf = append(w.buf, "\n{"...)
		}
		w.buf = append(w.buf, w.keys[w.column]...)
	case w.column > 0:
		w.buf = append(w.buf, ',')
	}
	w.column++
}

func (w *rowWriter) endRow() {
	if w.keys != nil {
		w.buf = append(w.buf, '}')
	} else {
		w.buf = append(w.buf, '\n')
	}
	w.column = 0
}

func (w *rowWriter) ints(values ...int64) {
	for _, v := range values {
		w.next()
		w.buf = strconv.AppendInt(w.buf, v, 10)
	}
}

// intIf writes v, or an empty cell.
func (w *rowWriter) intIf(present bool, v int64) {
	if present {
		w.ints(v)
	} else {
		w.empty(1)
	}
}

func (w *rowWriter) empty(cells int) {
	for range cells {
		if w.next(); w.keys != nil {
			w.buf = append(w.buf, "null"...)
		}
	}
}

// encode returns a text as a cell. nsys quotes only for a comma and never doubles
// a quote, which no parser reads back; this is the one departure from its bytes.
func (w *rowWriter) encode(s string) string {
	switch {
	case w.plain:
		return s
	case w.keys != nil && s == "":
		return "null"
	case w.keys != nil:
		return string(jsonString(s))
	case strings.ContainsAny(s, ",\"\r\n"):
		return `"` + strings.ReplaceAll(s, `"`, `""`) + `"`
	}
	return s
}

func (w *rowWriter) encoded(cell string) {
	w.next()
	w.buf = append(w.buf, cell...)
}

// word writes a text that no format needs to escape.
func (w *rowWriter) word(s []byte) {
	if w.next(); w.keys != nil {
		w.buf = append(append(append(w.buf, '"'), s...), '"')
	} else {
		w.buf = append(w.buf, s...)
	}
}

func jsonString(s string) []byte {
	quoted, _ := json.Marshal(s) // a string always marshals
	return quoted
}

// A cellCache keeps the encoded texts of recent keys in a fixed space.
type cellCache [1 << 15]struct {
	key  uint64
	cell string
}

func (c *cellCache) write(w *rowWriter, key uint64, text func() string) {
	slot := &c[(key+key>>32*0x9e37)%uint64(len(c))]
	if slot.key != key || slot.cell == "" {
		slot.key, slot.cell = key, w.encode(text())
	}
	w.encoded(slot.cell)
}
