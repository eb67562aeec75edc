// Package eventsum tells whether two traces hold the same events without
// holding both, in whatever order their exports list them.
package eventsum

import (
	"fmt"
	"hash/maphash"

	"github.com/tracepact/tracepact/internal/text"
	"github.com/tracepact/tracepact/trace"
)

// A Sum stands for the events of a trace. Only sums of one seed compare. The
// seed is random, so nobody can prepare two traces with the same sum.
type Sum [3]struct {
	count int
	hash  uint64
}

var kinds = [...]string{"NVTX range", "CUDA call", "GPU operation"}

// Of sums the ranges, calls and operations of t.
func Of(seed maphash.Seed, t *trace.Trace) (s Sum) {
	names := make([]int64, len(t.Strings))
	for i, name := range t.Strings {
		names[i] = int64(maphash.String(seed, name))
	}
	add := func(kind int, fields [10]int64) {
		s[kind].count++
		s[kind].hash += maphash.Comparable(seed, fields)
	}
	for r, i := &t.Ranges, 0; i < r.Len(); i++ {
		pid, tid := t.Where(r.Thread[i])
		add(0, [10]int64{r.Start[i], r.End[i], pid, tid, names[r.Text[i]], names[r.Domain[i]], int64(r.Flags[i])})
	}
	for c, i := &t.Calls, 0; i < c.Len(); i++ {
		pid, tid := t.Where(c.Thread[i])
		fields := [10]int64{c.Start[i], c.End[i], pid, tid, names[c.Name[i]], c.Correlation[i]}
		if c.Failed[i] {
			fields[6] = 1
		}
		add(1, fields)
	}
	for o, i := &t.Ops, 0; i < o.Len(); i++ {
		stream := o.Streams[o.Stream[i]]
		add(2, [10]int64{
			o.Start[i], o.End[i], t.Processes[o.Process[i]].PID, o.Correlation[i], int64(o.Kind[i]), names[o.Name[i]], o.Bytes[i],
			stream.Device, stream.Context, stream.ID,
		})
	}
	return s
}

// Events returns how many events were summed.
func (s Sum) Events() int { return s[0].count + s[1].count + s[2].count }

// Differences says, for each kind of event, how s departs from other.
func (s Sum) Differences(other Sum, name, otherName string) (found []string) {
	for i, kind := range kinds {
		switch {
		case s[i].count != other[i].count:
			found = append(found, fmt.Sprintf("%s has %s, and %s has %s", name, text.Count(s[i].count, kind), otherName, text.Number(other[i].count)))
		case s[i].hash != other[i].hash:
			found = append(found, fmt.Sprintf("%s and %s each have %s, but with other times, names or places", name, otherName, text.Count(s[i].count, kind)))
		}
	}
	return found
}
