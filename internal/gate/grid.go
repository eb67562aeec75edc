package gate

import (
	"context"
	"fmt"
	"slices"
)

// maxBlocks is the size of the largest grid whose blocks are run one by one.
const maxBlocks = 64

// analyse runs a block whose place in the grid is unknown. If that leaves a doubt
// and the grid is given, it tries real blocks: all of a small grid, which settles
// what the block's index can, or the last of a large one, which may show a fault.
func analyse(ctx context.Context, p *program, l Launch, params map[uint64]byte) []note {
	m := newMachine(ctx, p, l, params)
	general, blocks := m.analyse(), l.Grid.Threads()
	isFault := func(n note) bool { return slices.Contains(faults, n.rule) }
	if len(general) == 0 || blocks < 2 || m.exhausted() || p.clusters || slices.ContainsFunc(general, isFault) {
		return general
	}
	var doubts []note
	for i := range min(blocks, maxBlocks) {
		id := Block{l.Grid[0] - 1 - i%l.Grid[0], l.Grid[1] - 1 - i/l.Grid[0]%l.Grid[1], l.Grid[2] - 1 - i/l.Grid[0]/l.Grid[1]}
		work := m.work // the blocks share one budget
		m = newMachine(ctx, p, l, params)
		m.blockID, m.work = &id, work
		notes := m.analyse()
		for j := range notes {
			notes[j].reason = fmt.Sprintf("in block (%d, %d, %d), %s", id[0], id[1], id[2], notes[j].reason)
		}
		switch {
		case slices.ContainsFunc(notes, isFault):
			return notes
		case blocks > maxBlocks, m.exhausted():
			return general
		}
		doubts = append(doubts, notes...)
	}
	return doubts
}
