package compare

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/tracepact/tracepact/internal/proven"
	"github.com/tracepact/tracepact/internal/stat"
)

// mostKernels bounds the kernels that are shown for a row.
const mostKernels = 5

// A cost holds, for each run that has a kernel, its time and calls in one instance.
type cost struct{ ms, calls []float64 }

// explain names the kernels behind each row that is slower or, where there is
// no verdict, looks it. Only those rows' traces are read, each once.
func (c *Comparison) explain(ctx context.Context, pairs [][2]*series) error {
	var wanted ordered[string, []*series]
	costs := map[*series]map[string]cost{}
	for i, r := range c.Rows {
		if r.Verdict == Slower || r.Verdict == TooFew && r.ChangePercent != nil && *r.ChangePercent > c.ThresholdPercent {
			for _, s := range pairs[i] {
				if costs[s] = map[string]cost{}; s.onGPU {
					for _, dir := range s.dirs {
						*wanted.at(dir) = append(*wanted.at(dir), s)
					}
				}
			}
		}
	}
	for _, dir := range wanted.keys {
		if err := addCosts(ctx, costs, dir, *wanted.values[dir]); err != nil {
			return err
		}
	}
	for i, pair := range pairs {
		var kernels []Kernel
		for _, name := range slices.Sorted(maps.Keys(costs[pair[1]])) {
			k := Kernel{Name: name}
			k.OldMS, k.OldCalls = costs[pair[0]][name].typical(len(pair[0].dirs))
			k.NewMS, k.NewCalls = costs[pair[1]][name].typical(len(pair[1].dirs))
			if k.ChangeMS = k.NewMS - k.OldMS; k.ChangeMS > 0 {
				kernels = append(kernels, k)
			}
		}
		slices.SortStableFunc(kernels, func(a, b Kernel) int { return cmp.Compare(b.ChangeMS, a.ChangeMS) })
		// One that grew by a twentieth of what the first did explains nothing.
		for _, k := range kernels[:min(len(kernels), mostKernels)] {
			if k.ChangeMS >= kernels[0].ChangeMS/20 {
				c.Rows[i].Kernels = append(c.Rows[i].Kernels, k)
			}
		}
	}
	return nil
}

// typical returns the medians over all runs, of which those that lack the kernel count as 0.
func (c cost) typical(runs int) (ms, calls float64) {
	zeros := make([]float64, runs-len(c.ms))
	return stat.Median(slices.Concat(zeros, c.ms)), stat.Median(slices.Concat(zeros, c.calls))
}

func addCosts(ctx context.Context, costs map[*series]map[string]cost, dir string, all []*series) error {
	b, err := proven.Open(ctx, dir)
	if err != nil {
		return err
	}
	timings, err := b.Timings(ctx)
	if err != nil {
		return err
	}
	check, err := b.Check(ctx)
	if err != nil {
		return err
	}
	t := check.Index().Trace()
	for _, s := range all {
		instances := s.choose(timings[s.label])
		n := float64(len(proven.Times(instances, s.clock)))
		ns, calls := map[string]int64{}, map[string]int{}
		for op := range proven.Launched(check, s.label, instances) {
			name := t.Strings[t.Ops.Name[op]]
			ns[name] += t.Ops.End[op] - t.Ops.Start[op]
			calls[name]++
		}
		for name, total := range ns {
			c := costs[s][name]
			costs[s][name] = cost{append(c.ms, float64(total)/1e6/n), append(c.calls, float64(calls[name])/n)}
		}
	}
	return nil
}
