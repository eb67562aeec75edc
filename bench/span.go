package bench

import (
	"cmp"
	"slices"
)

// A span is a stretch of time in nanoseconds. It is empty unless it ends after it starts.
type span struct{ start, end int64 }

func (s span) length() float64 { return float64(max(s.end-s.start, 0)) }

func (s span) clip(to span) span { return span{max(s.start, to.start), min(s.end, to.end)} }

// hull returns the shortest span that holds one or more others.
func hull(spans []span) span {
	h := spans[0]
	for _, s := range spans {
		h = span{min(h.start, s.start), max(h.end, s.end)}
	}
	return h
}

// covered returns how much of a window lies in at least one of the spans, which it sorts.
func covered(spans []span, window span) (ns float64) {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	for _, s := range spans {
		ns += s.clip(window).length()
		window.start = max(window.start, s.end)
	}
	return ns
}
