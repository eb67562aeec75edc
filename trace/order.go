package trace

import (
	"cmp"
	"math/bits"
	"slices"
)

// Sequence returns 0, 1, … n-1: every row of a table, ready to be reordered.
func Sequence(n int) []int32 {
	rows := NewColumn[int32](n)
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}

// SortRows sorts rows by column[row], keeping the order of equal ones. It takes
// linear time, and one pass over rows that are in order, as most events are.
func SortRows(rows []int32, column []int64) {
	compare := func(a, b int32) int { return cmp.Compare(column[a], column[b]) }
	if slices.IsSortedFunc(rows, compare) {
		return
	}
	const digitBits = 11
	if len(rows) < 1<<digitBits/4 {
		slices.SortStableFunc(rows, compare)
		return
	}
	least := column[slices.MinFunc(rows, compare)]
	keys := NewColumn[uint64](len(rows))
	var varying uint64
	for i, row := range rows {
		keys[i] = uint64(column[row] - least)
		varying |= keys[i]
	}
	from, to, spare := rows, NewColumn[int32](len(rows)), NewColumn[uint64](len(rows))
	for shift := 0; varying>>shift != 0; shift += digitBits {
		shift += bits.TrailingZeros64(varying >> shift)
		var next [1 << digitBits]int32
		for _, key := range keys {
			next[key>>shift%(1<<digitBits)]++
		}
		var total int32
		for digit, n := range next {
			next[digit], total = total, total+n
		}
		for i, key := range keys {
			slot := &next[key>>shift%(1<<digitBits)]
			spare[*slot], to[*slot] = key, from[i]
			*slot++
		}
		keys, spare, from, to = spare, keys, to, from
	}
	copy(rows, from)
}

// byLane splits rows among lanes, each sorted by time.
func (t *Trace) byLane(rows, thread []int32, time []int64, scope Scope) [][]int32 {
	sizes := make([]int, t.Lanes(scope))
	for _, row := range rows {
		sizes[t.Lane(thread[row], scope)]++
	}
	lanes := make([][]int32, len(sizes))
	store := NewColumn[int32](len(rows))
	for lane, size := range sizes {
		lanes[lane], store = store[:0:size], store[size:]
	}
	for _, row := range rows {
		lane := t.Lane(thread[row], scope)
		lanes[lane] = append(lanes[lane], row)
	}
	for _, lane := range lanes {
		SortRows(lane, time)
	}
	return lanes
}

// gather returns column[row] for each row.
func gather(column []int64, rows []int32) []int64 {
	values := NewColumn[int64](len(rows))
	for i, row := range rows {
		values[i] = column[row]
	}
	return values
}

// seek returns the first index of sorted whose value is at least v. It gallops
// from hint, so a run of nearby searches costs a few steps each. A far one
// halves the whole slice, whose first probes are always the same, and so cached.
func seek(sorted []int64, v int64, hint int) int {
	const near = 64
	lo, hi := hint, hint
	for step := 1; lo > 0 && sorted[lo-1] >= v; step *= 2 {
		if lo, hi = max(lo-step, 0), lo-1; step > near {
			lo, hi = 0, len(sorted)
		}
	}
	for step := 1; hi < len(sorted) && sorted[hi] < v; step *= 2 {
		if lo, hi = hi+1, min(hi+step, len(sorted)); step > near {
			lo, hi = 0, len(sorted)
		}
	}
	for lo < hi {
		if mid := int(uint(lo+hi) >> 1); sorted[mid] < v {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo
}
