package nsys

import (
	"slices"
	"strconv"

	"github.com/tracepact/tracepact/trace"
)

// A rangeName is a domain and a text, packed to serve as a key.
type rangeName uint64

func nameOf(ranges *trace.Ranges, r int32) rangeName {
	return rangeName(ranges.Domain[r])<<32 | rangeName(ranges.Text[r])
}

func (n rangeName) in(t *trace.Trace) string { return t.Strings[n>>32] + ":" + t.Strings[uint32(n)] }

var styles = [...][]byte{0: []byte("PushPop"), trace.StartEnd: []byte("StartEnd")}

func projectionTrace() Report {
	return Report{
		Name: "nvtx_gpu_proj_trace",
		Columns: []string{
			"Name", "Projected Start (ns)", "Projected Duration (ns)", "Orig Start (ns)", "Orig Duration (ns)", "Style",
			"PID", "TID", "NumGPUOps", "Lvl", "NumChild", "RangeId", "ParentId", "RangeStack",
		},
		build: func(x *trace.Index) rowSource {
			t := x.Trace()
			projected := x.Projected()
			ranges, nesting := &t.Ranges, t.Nest(projected)
			return rowSource{len(projected), func() func(*rowWriter, int) {
				meter, names, stack := x.Meter(trace.Filter{SkipGraphs: true}), new(cellCache), rangeStack{}
				return func(w *rowWriter, i int) {
					r := projected[i]
					work, name := meter.Measure(r), nameOf(ranges, r)
					names.write(w, uint64(name), func() string { return name.in(t) })
					w.ints(work.Start, work.End-work.Start, ranges.Start[r], ranges.End[r]-ranges.Start[r])
					w.word(styles[ranges.Flags[r]&trace.StartEnd])
					pid, tid := t.Where(ranges.Thread[r])
					w.ints(pid, tid, int64(work.Launches))
					level := nesting.Level[r]
					w.intIf(level >= 0, int64(level))
					w.ints(int64(nesting.Children[r]), ranges.ID[r])
					if level < 0 {
						w.empty(2)
						return
					}
					w.intIf(level > 0, ranges.ID[max(nesting.Parent[r], 0)])
					w.word(stack.of(r, ranges, nesting))
				}
			}}
		},
	}
}

// A rangeStack writes ":root:…:id". It keeps the last one, since the next
// mostly shares its start.
type rangeStack struct {
	text   []byte
	ranges []int32 // by level
	ends   []int   // by level: where that range's id ends in text
}

func (s *rangeStack) of(r int32, ranges *trace.Ranges, nesting *trace.Nesting) []byte {
	known, depth := len(s.ranges), int(nesting.Level[r])+1
	s.ranges = slices.Grow(s.ranges, max(depth-known, 0))[:depth]
	shared := depth
	for ; shared > 0 && (shared > known || s.ranges[shared-1] != r); shared-- {
		s.ranges[shared-1], r = r, nesting.Parent[r]
	}
	s.ends, s.text = s.ends[:shared], s.text[:0]
	if shared > 0 {
		s.text = s.text[:s.ends[shared-1]]
	}
	for _, r := range s.ranges[shared:] {
		s.text = strconv.AppendInt(append(s.text, ':'), ranges.ID[r], 10)
		s.ends = append(s.ends, len(s.text))
	}
	return s.text
}
