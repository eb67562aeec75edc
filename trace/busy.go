package trace

import "slices"

// Busy returns, for each range, how long at least one of its GPU operations
// was running: the length of their union.
func (x *Index) Busy(ranges []int32, scope Scope) []int64 {
	t := x.t
	busy := NewColumn[int64](len(ranges))
	asked := make([][]int32, t.Lanes(scope))
	ends := gather(t.Ranges.End, ranges)
	for i, r := range ranges {
		lane := t.Lane(t.Ranges.Thread[r], scope)
		asked[lane] = append(asked[lane], int32(i))
	}
	for i, queries := range asked {
		l := &x.lanes[scope]()[i]
		if len(queries) == 0 || len(l.call) == 0 {
			continue
		}
		SortRows(queries, ends)
		calls := Sequence(len(l.call))
		SortRows(calls, l.end)
		clock, first := x.newGPUClock(l), 0
		for _, q := range queries {
			for ; len(calls) > 0 && l.end[calls[0]] <= ends[q]; calls = calls[1:] {
				clock.claim(calls[0])
			}
			first = seek(l.start, t.Ranges.Start[ranges[q]], first)
			busy[q] = clock.ownedFrom(first)
		}
	}
	return busy
}

// A gpuClock cuts GPU time into slices at each start and end of a lane's
// operations, and gives each slice to the latest-starting call that claims it.
// Once the calls that end inside a range have made their claims, its busy time
// is what the calls that start inside it own. That costs a logarithm a range,
// however ranges nest or overlap.
type gpuClock struct {
	x     *Index
	l     *lane
	cuts  []int64
	owner []int32 // by slice: an entry of the lane, or -1
	owned []int64 // a Fenwick tree of suffix sums, by entry
	hint  int
}

func (x *Index) newGPUClock(l *lane) *gpuClock {
	cuts := make([]int64, 0, 2*len(l.call))
	for _, call := range l.call {
		if call >= 0 {
			for op := range x.Launched(call) {
				cuts = append(cuts, x.t.Ops.Start[op], x.t.Ops.End[op])
			}
		}
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	return &gpuClock{x: x, l: l, cuts: cuts, owner: filled(len(cuts), -1), owned: make([]int64, len(l.call)+1)}
}

func (c *gpuClock) claim(entry int32) {
	if c.l.call[entry] < 0 {
		return
	}
	ops := &c.x.t.Ops
	for op := range c.x.Launched(c.l.call[entry]) {
		c.hint = seek(c.cuts, ops.Start[op], c.hint)
		var gained int64
		for s := c.hint; c.cuts[s] < ops.End[op]; s++ {
			if c.owner[s] < entry {
				length := c.cuts[s+1] - c.cuts[s]
				c.credit(c.owner[s], -length)
				c.owner[s] = entry
				gained += length
			}
		}
		c.credit(entry, gained)
	}
}

func (c *gpuClock) credit(entry int32, ns int64) {
	for i := entry + 1; i > 0; i -= i & -i {
		c.owned[i] += ns
	}
}

func (c *gpuClock) ownedFrom(entry int) (ns int64) {
	for i := entry + 1; i < len(c.owned); i += i & -i {
		ns += c.owned[i]
	}
	return ns
}
