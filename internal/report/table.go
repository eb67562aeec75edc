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
// Text that is too wide is wrapped, and where even that is too wide, each row
// becomes a paragraph. It goes over rows twice, and holds none of them.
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
	fits := t.fit(widths, numeric)
	if fits {
		t.row(header, widths, numeric, true)
	}
	for row := range rows {
		if t.err != nil {
			return
		} else if fits {
			t.row(row, widths, numeric, false)
		} else {
			t.record(header, row)
		}
	}
}

// isNumber accepts an empty cell, and a number with a unit after it.
func isNumber(cell string) bool {
	number, unit, _ := strings.Cut(cell, " ")
	return strings.Trim(number, "0123456789.,+-%#×") == "" && len(unit) <= 3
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
func (t *Terminal) fit(widths []int, numeric []bool) bool {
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
			return false
		}
		widths[widest]--
	}
	return true
}

// maxCellLines bounds a wrapped cell, since a kernel's name can fill a screen.
const maxCellLines = 4

func (t *Terminal) row(cells []string, widths []int, numeric []bool, header bool) {
	rest := make([]string, len(cells))
	for i, cell := range cells {
		rest[i] = text.Terminal(cell)
	}
	for n, more := 1, true; more; n++ {
		var line strings.Builder
		more = false
		for i := range rest {
			var cell string
			if cell, rest[i] = breakLine(rest[i], widths[i]); rest[i] != "" && n == maxCellLines {
				cell, _ = cutWidth(cell, widths[i]-1)
				cell, rest[i] = cell+"…", ""
			}
			more = more || rest[i] != ""
			tone := tones[cells[i]]
			if header {
				tone = Heading
			}
			padding := strings.Repeat(" ", max(widths[i]-cellWidth(cell), 0))
			if numeric[i] {
				line.WriteString(padding + t.paint(tone, cell) + gap)
			} else {
				line.WriteString(t.paint(tone, cell) + padding + gap)
			}
		}
		t.write(line.String())
	}
}

// record writes a row as its cells after their titles, breaking lines only between them.
func (t *Terminal) record(header, cells []string) {
	const indent = "    "
	line := ""
	for i, cell := range cells {
		if cell == "" {
			continue
		}
		field := text.Terminal(strings.TrimPrefix(header[i]+": ", ": ") + text.Clip(cell, maxCellLines*t.width))
		switch {
		case line == "":
			line = field
		case cellWidth(line+gap+field) <= t.width:
			line += gap + field
		default:
			t.write(line)
			line = indent + field
		}
		for cellWidth(line) > t.width {
			head, tail := cutWidth(line, t.width)
			t.write(head)
			line = indent + tail
		}
	}
	t.write(line)
}

// cutWidth splits s after as many whole characters as fit in width.
func cutWidth(s string, width int) (head, rest string) {
	for rest = s; rest != ""; {
		_, after, next, _ := uniseg.FirstGraphemeClusterInString(rest, -1)
		// One character always goes, so that a caller's loop ends.
		if width -= next; width < 0 && len(rest) < len(s) {
			break
		}
		rest = after
	}
	return s[:len(s)-len(rest)], rest
}

// breakLine is cutWidth, at a space if there is one in the second half.
func breakLine(s string, width int) (head, rest string) {
	if len(s) <= width || cellWidth(s) <= width {
		return s, ""
	}
	head, rest = cutWidth(s, width)
	if space := strings.LastIndexByte(s[:min(len(head)+1, len(s))], ' '); space > 0 && space >= len(head)/2 {
		return s[:space], s[space+1:]
	}
	return head, rest
}
