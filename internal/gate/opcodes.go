package gate

import (
	"slices"
	"strings"

	"github.com/tracepact/tracepact/internal/ptx"
)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	// The results of these depend on their operands alone.
	pureOps = wordSet(`abs add addc and bfe bfi bfind bmsk brev clz cnot copysign cos createpolicy cvt cvta div dp2a dp4a ex2
		fma fns getctarank isspacep istypep lg2 lop3 mad mad24 madc mapa max min mov mul mul24 neg not or popc prmt rcp rem rsqrt
		sad selp set setp shf shl shr sin slct sqrt sub subc szext tanh testp xor
		vabsdiff vabsdiff2 vabsdiff4 vadd vadd2 vadd4 vavrg2 vavrg4 vmad vmax vmax2 vmax4 vmin vmin2 vmin4
		vset vset2 vset4 vshl vshr vsub vsub2 vsub4`)
	// These neither wait for another thread of the block, nor need one.
	solitaryOps = wordSet(`activemask alloca applypriority atom bra brkpt brx clusterlaunchcontrol cp discard fence griddepcontrol
		ld ldu mbarrier membar multimem nanosleep pmevent prefetch prefetchu red ret st stackrestore stacksave suld suq sured sust
		tcgen05 tensormap tex tld4 trap txq`)
	maskedOps  = wordSet(`elect match redux shfl vote`)
	alignedOps = wordSet(`ldmatrix mma movmatrix setmaxnreg stmatrix wgmma wmma`)
)

// isPlain reports that an opcode only writes registers, so that a guard can be a selection.
func isPlain(op string) bool { return pureOps[op] || op == "ld" || op == "ldu" }

func isWait(in *ptx.Instr) bool { return in.Op == "mbarrier" && in.Has("try_wait", "test_wait") }

// isSolitary reports that an instruction is known to involve no other thread.
func isSolitary(in *ptx.Instr) bool {
	return (pureOps[in.Op] || solitaryOps[in.Op]) && !in.Has("aligned", "sync") && !isWait(in)
}

// couldSynchronise judges an unknown instruction. One that computes a register
// from registers, under a name that hints at nothing else, is arithmetic.
func couldSynchronise(in *ptx.Instr) bool {
	name := in.Op + "." + strings.Join(in.Mods, ".")
	hints := []string{"sync", "align", "bar", "wait", "arriv", "warp", "cta", "cluster", "group", "collective", "mma", "vote", "shfl", "lock", "join", "exit"}
	return len(in.Args) < 2 || len(registers(in.Args[0])) == 0 ||
		slices.ContainsFunc(in.Args, func(o ptx.Operand) bool { return o.Kind == ptx.Label }) ||
		slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(name, hint) })
}

// elements returns the members of {a, b} or a|b, or else the operand itself.
func elements(o ptx.Operand) (all []ptx.Operand) {
	if o.Kind != ptx.List && o.Kind != ptx.Pair {
		return []ptx.Operand{o}
	}
	for _, item := range o.Items {
		all = append(all, elements(item)...)
	}
	return all
}

func registers(o ptx.Operand) []ptx.Operand {
	return slices.DeleteFunc(elements(o), func(o ptx.Operand) bool { return o.Kind != ptx.Register })
}

// types returns an instruction's first and last type, which are b64 if it has none.
func types(in *ptx.Instr) (first, last string) {
	for _, mod := range in.Mods {
		if ptx.TypeBits(mod) > 0 {
			if last = mod; first == "" {
				first = mod
			}
		}
	}
	if first == "" {
		return "b64", "b64"
	}
	return first, last
}
