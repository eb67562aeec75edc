package report

import (
	"iter"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/tracepact/tracepact/internal/text"
)

// tones colours the cells that are a verdict.
var tones = map[string]Tone{"ok": Good, "passed": Good, "FAILED": Bad, "blocked": Bad, "limited": Caution, "not checked": Caution}

// Table writes rows under a header. Columns of numbers are set to the right.
// It goes over rows twice, and holds none of them.
func (t *Terminal) Table(header []string, rows iter.Seq[[]string]) {
	widths, numeric := make([]int, len(header)), slices.Repeat([]bool{true}, len(header))
	for i, title := range header {
		widths[i] = cellWidth(text.Terminal(title))
	}
	for row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], cellWidth(text.Terminal(cell)))
			numeric[i] = numeric[i] && isNumber(cell)
		}
	}
	t.fit(widths, numeric)
	t.row(header, widths, numeric, true)
	for row := range rows {
		if t.row(row, widths, numeric, false); t.err != nil {
			return
		}
	}
}

// isNumber accepts an empty cell, and a number with a unit after it.
func isNumber(cell string) bool {
	number, unit, _ := strings.Cut(cell, " ")
	return strings.Trim(number, "0123456789.,+-%") == "" && len(unit) <= 3
}

func cellWidth(s string) int {
	for i := range len(s) {
		if s[i] >= 0x80 {
			return uniseg.StringWidth(s)
		}
	}
	return len(s)
}

const gap = "  "

// fit narrows the widest columns of text until the table fits. Numbers are never cut.
func (t *Terminal) fit(widths []int, numeric []bool) {
	const narrowest = 12
	total := len(gap) * (len(widths) - 1)
	for _, width := range widths {
		total += width
	}
	for ; t.width > 0 && total > t.width; total-- {
		widest := -1
		for i, width := range widths {
			if !numeric[i] && width > narrowest && (widest < 0 || width > widths[widest]) {
				widest = i
			}
		}
		if widest < 0 {
			return
		}
		widths[widest]--
	}
}

func (t *Terminal) row(cells []string, widths []int, numeric []bool, header bool) {
	var line strings.Builder
	for i, cell := range cells {
		cell = text.Terminal(cell)
		for n := widths[i]; cellWidth(cell) > widths[i]; n-- {
			cell = text.Clip(cell, n)
		}
		tone := tones[cell]
		if header {
			tone = Heading
		}
		padding := strings.Repeat(" ", widths[i]-cellWidth(cell))
		if numeric[i] {
			line.WriteString(padding + t.paint(tone, cell) + gap)
		} else {
			line.WriteString(t.paint(tone, cell) + padding + gap)
		}
	}
	t.write(line.String())
}
