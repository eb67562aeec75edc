package proven

// Samples returns the instances of a run that a sweep counts.
//
// Cold, those are the first of each process. Warm, they are all but the warm-up
// of each process, and of each thread that has more: a thread that lives for one
// request has none of its own. The warm-up is so many timed instances or, if that
// is nil, the first, unless it was skipped or is the only one.
func Samples(instances []Instance, cold bool, warmup *int) (kept []Instance) {
	type lane struct{ pid, tid int64 }
	const wholeProcess = -1
	n, counts := 1, func(Instance) bool { return true }
	if warmup != nil && !cold {
		n, counts = *warmup, func(i Instance) bool { return i.Timed }
	}
	size, seen := map[lane]int{}, map[lane]int{}
	for _, i := range instances {
		if counts(i) {
			size[lane{i.PID, wholeProcess}]++
			size[lane{i.PID, i.TID}]++
		}
	}
	for _, i := range instances {
		if !counts(i) {
			continue
		}
		process, thread := lane{i.PID, wholeProcess}, lane{i.PID, i.TID}
		seen[process]++
		seen[thread]++
		sample := seen[process] == 1
		if !cold {
			sample = (seen[process] > n || warmup == nil && size[process] == 1) && (seen[thread] > n || size[thread] <= n)
		}
		if sample && i.Timed {
			kept = append(kept, i)
		}
	}
	return kept
}
