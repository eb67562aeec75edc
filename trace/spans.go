package trace

// spans are intervals sorted by start.
type spans struct {
	start, end []int64
}

// window returns the spans that start in [from, to].
func (s *spans) window(from, to int64, hint int) (lo, hi int) {
	lo = seek(s.start, from, hint)
	return lo, max(lo, seek(s.start, to+1, lo))
}

// A summer adds up a value over the spans that lie inside an interval. It
// remembers the sums of aligned blocks of spans as it meets them, so deep or
// overlapping intervals cost a logarithm each, not their length.
type summer[S any] struct {
	*spans
	add    func(sum *S, span int)
	merge  func(sum, other *S)
	blocks map[blockID]*block[S]
	hint   int
}

// A blockID names the 1<<(level*blockBits) spans from first on.
type blockID struct{ level, first int32 }

const blockBits = 4

type block[S any] struct {
	sum     S
	lastEnd int64
}

// sumInside adds to sum each span that lies in [from, to].
func (s *summer[S]) sumInside(sum *S, from, to int64) {
	lo, hi := s.window(from, to, s.hint)
	s.hint = lo
	for lo < hi {
		level := 0
		for size := 1 << blockBits; lo%size == 0 && lo+size <= hi; size <<= blockBits {
			level++
		}
		// A block that holds a span that outlasts the interval is split.
		for level > 1 && s.block(level, lo).lastEnd > to {
			level--
		}
		// The smallest blocks are cheaper to add again than to remember.
		if level > 1 {
			s.merge(sum, &s.block(level, lo).sum)
			lo += 1 << (level * blockBits)
			continue
		}
		for stop := min(hi, lo|(1<<blockBits-1)+1); lo < stop; lo++ {
			if s.end[lo] <= to {
				s.add(sum, lo)
			}
		}
	}
}

func (s *summer[S]) block(level, first int) *block[S] {
	id := blockID{int32(level), int32(first)}
	if b := s.blocks[id]; b != nil {
		return b
	}
	b := &block[S]{lastEnd: s.end[first]}
	stop := first + 1<<(level*blockBits)
	if level == 2 {
		for i := first; i < stop; i++ {
			s.add(&b.sum, i)
			b.lastEnd = max(b.lastEnd, s.end[i])
		}
	} else {
		for i := first; i < stop; i += 1 << ((level - 1) * blockBits) {
			child := s.block(level-1, i)
			s.merge(&b.sum, &child.sum)
			b.lastEnd = max(b.lastEnd, child.lastEnd)
		}
	}
	if s.blocks == nil {
		s.blocks = map[blockID]*block[S]{}
	}
	s.blocks[id] = b
	return b
}
