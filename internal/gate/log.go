package gate

import (
	"fmt"
	"slices"
)

// An event is one execution of a barrier or a masked operation.
//
// Unaligned and counted barriers, and masked operations, may be met at several
// instructions. From the first that its threads do not complete by themselves,
// every event is logged, and the log is replayed at the end.
type event struct {
	in           *instr
	here, exited presence
	keys, counts vec    // ids or masks; counts of barriers
	kind         uint64 // of a masked operation: only those of one kind meet
	whole        bool
	unmet        uint32 // the warps in which a masked operation is not whole
	parting      *parting
}

// anyMeeting is the key in machine.murky of something that could be any meeting.
const anyMeeting = 1 << 62

func (m *machine) record(e *event) {
	if !e.whole || m.log != nil {
		m.log = append(m.log, e)
		m.work += 4 * m.threads
	}
}

// An entry is the lanes of one warp that take part in an event in the same way.
type entry struct {
	*event
	meeting
	warp, order int
	lanes       uint32
	needy       bool // it needs threads from another event
}

// A meeting is what entries must share to be paired.
type meeting struct {
	what  uint64 // a barrier's id, or an event's kind
	param uint64 // the count or the mask
	when  cond
}

func (e *entry) isBarrier() bool { return e.in.kind == kindBarrier }

func (m *machine) entries() (all []*entry) {
	for order, e := range m.log {
		for w := range m.warps() {
			start := len(all)
			eachLane(m.existing(w), func(lane int) {
				t := w*warpSize + lane
				key := meeting{e.kind, e.keys.at(t).k, e.here.at(t)}
				if e.in.kind == kindBarrier {
					key = meeting{key.param, e.counts.at(t).k, key.when}
				}
				if key.when == never || !e.keys.at(t).known() {
					return
				}
				i := slices.IndexFunc(all[start:], func(n *entry) bool { return n.meeting == key })
				if i < 0 {
					needy := !e.whole && (e.in.kind == kindBarrier || e.unmet>>w&1 != 0)
					i, all = len(all)-start, append(all, &entry{event: e, meeting: key, warp: w, order: order, needy: needy})
				}
				all[start+i].lanes |= 1 << lane
			})
			// What the gate has reported already is not replayed.
			if mine := all[start:]; len(mine) > 0 && !mine[0].needy && !mine[0].isBarrier() &&
				slices.ContainsFunc(mine, func(n *entry) bool { return m.awaited(n)&^n.lanes != 0 || uint32(n.param)&n.lanes != n.lanes }) {
				all = all[:start]
			}
		}
	}
	return all
}

// awaited returns the lanes of its own warp that an entry waits for.
func (m *machine) awaited(e *entry) uint32 {
	lanes := m.existing(e.warp)
	if !e.isBarrier() {
		lanes &= uint32(e.param)
	}
	return lanes &^ m.gone(e, e.warp)
}

// gone returns the lanes of a warp that had surely exited when e happened.
func (m *machine) gone(e *entry, warp int) (lanes uint32) {
	if !e.exited.none() {
		eachLane(m.existing(warp), func(lane int) {
			lanes |= uint32(bit(m.implies(e.when, e.exited.at(warp*warpSize+lane)))) << lane
		})
	}
	return lanes
}

// unbalanced returns the log of a trip that stands for all, unless its meetings
// complete within it. If the loop was cut short, nothing more can be proven of them.
func (m *machine) unbalanced(cutShort bool) []*event {
	all := m.entries()
	if m.replay(all, true).ok() {
		return nil
	}
	for _, e := range all {
		if e.needy {
			m.murky[e.what] = m.murky[e.what] || cutShort
			m.doubt(e, "in a loop whose trips the gate cannot count")
		}
	}
	return m.log
}

func (m *machine) doubt(e *entry, circumstance string) {
	threads := gather(m.threads, func(t int) bool { return e.here.at(t) != never })
	switch {
	case e.parting != nil && !e.parting.proven:
		rule, reason := e.parting.doubt("the barrier")
		m.report(e.in.site, rule, "%s", reason)
	case e.isBarrier():
		m.report(e.in.site, ruleMaybeBarrier, "%s %s %s, and the others may not match them", threads.do("use"), e.name(), circumstance)
	default:
		m.report(e.in.site, ruleMaybeWarp, "%s %s %s, and other lanes of the mask may not", inWarp(e.warp, e.lanes).do("execute"), e.name(), circumstance)
	}
}

func (e *entry) name() string {
	switch {
	case !e.isBarrier():
		return e.in.mnemonic()
	case e.what >= barriers:
		return "the cluster barrier"
	}
	return fmt.Sprint("barrier ", e.what)
}

// judgeLog passes a log whose entries pair up, each with others of the same
// condition. Otherwise it looks for one setting of the unknowns that fails.
func (m *machine) judgeLog() {
	all := m.entries()
	strict := m.replay(all, true)
	if strict.ok() {
		return
	}
	suspects := strict.stuck
	for _, e := range all {
		if e.needy && slices.ContainsFunc(strict.stuck, func(s *entry) bool { return !s.needy && e.rivals(s) }) {
			suspects = append(suspects, e)
		}
	}
	const attempts = 40
	tried, proven := map[[3]uint64]bool{}, false
	for _, e := range suspects {
		if key := [3]uint64{e.what, uint64(e.when), uint64(e.warp) * bit(!e.isBarrier())}; !tried[key] && len(tried) < attempts {
			tried[key] = true
			proven = m.prove(all, e) || proven
		}
	}
	if proven {
		return
	}
	needy := slices.ContainsFunc(suspects, func(e *entry) bool { return e.needy })
	for _, e := range suspects {
		if e.needy || !needy {
			m.doubt(e, "under a condition that the gate cannot settle")
		}
	}
}

// rivals reports that two entries could be paired with one another.
func (e *entry) rivals(other *entry) bool {
	return e.what == other.what && (e.isBarrier() || e.warp == other.warp)
}

// prove replays the launch in which the target happens, and reports a failure of its kind.
func (m *machine) prove(all []*entry, target *entry) bool {
	r := reachWarp
	if target.isBarrier() {
		r = reachBlock
	}
	world := m.forced(target.when, r)
	if world == never || m.murky[target.what] || m.murky[anyMeeting] {
		return false
	}
	// One more free unknown may be settled, against the entries that it guards.
	// Two might be the same test, written in two ways.
	for _, e := range all {
		if e.needy && e.rivals(target) && !m.implies(world, e.when) && m.and(world, e.when) != never {
			if !m.implies(e.when, world) {
				return false
			}
			world = m.forced(m.without(world, e.when), r)
			break
		}
	}
	unsettled := map[uint64]bool{}
	for _, e := range all {
		if e.needy && (m.murky[e.what] || !m.implies(world, e.when) && m.and(world, e.when) != never) && (e.what != target.what || e.rivals(target)) {
			unsettled[e.what] = true
		}
	}
	if world == never || unsettled[target.what] {
		return false
	}
	outcome := m.replay(slices.DeleteFunc(slices.Clone(all), func(e *entry) bool { return unsettled[e.what] || !m.implies(world, e.when) }), false)
	stuck := slices.DeleteFunc(outcome.stuck, func(e *entry) bool { return !e.rivals(target) })
	if len(stuck) == 0 || outcome.crowded && (m.program.waits || len(unsettled) > 0) {
		return false
	}
	// If a complete event is stuck, an earlier one took its partners.
	blamed := slices.DeleteFunc(slices.Clone(stuck), func(e *entry) bool { return !e.needy && !outcome.crowded })
	if len(blamed) == 0 {
		blamed = slices.DeleteFunc(slices.Clone(all), func(e *entry) bool { return !e.needy || !e.rivals(target) || !m.implies(world, e.when) })
		stuck = blamed
	}
	for _, e := range blamed {
		m.blame(e, stuck)
	}
	return len(blamed) > 0
}

func (m *machine) blame(e *entry, stuck []*entry) {
	if m.noted[note{at: e.in.site, rule: "proven"}] {
		return
	}
	there := make([]uint32, m.warps())
	for _, s := range stuck {
		if s.isBarrier() || s.param == e.param {
			there[s.warp] |= s.lanes
		}
	}
	is := func(t int) bool { return there[t/warpSize]>>(t%warpSize)&1 != 0 }
	waiting := gather(m.threads, is)
	switch {
	case !e.isBarrier():
		away := m.awaited(e) &^ there[e.warp]
		if away == 0 {
			away = m.awaited(e) &^ e.lanes
		}
		m.report(e.in.site, ruleLaneAbsent, "%s the %s at which %s wait%s for them, with mask 0x%08x",
			inWarp(e.warp, away).do("skip"), e.name(), inWarp(e.warp, e.lanes), lanesOf(e.lanes).agree("s", ""), e.param)
	case e.param > 0:
		m.report(e.in.site, ruleCount, "%s counts %d arrivals, and gets %d, from %s", e.name(), e.param, len(waiting), waiting.as("thread"))
	default:
		away := gather(m.threads, func(t int) bool { return !is(t) && !m.implies(e.when, e.exited.at(t)) })
		m.report(e.in.site, ruleUnaligned, "%s at %s, where %s never arrive%s", waiting.do("wait"), e.name(), away, away.agree("s", ""))
	}
}
