package compare

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tracepact/tracepact/bench"
	"github.com/tracepact/tracepact/contract"
	"github.com/tracepact/tracepact/internal/proven"
	"github.com/tracepact/tracepact/internal/stat"
	"github.com/tracepact/tracepact/internal/text"
)

// The kinds of side.
const (
	bundles = "bundles"
	sweeps  = "sweeps"
)

// A side is all that a comparison keeps of OLD or NEW.
type side struct {
	Side
	kind   string
	series ordered[string, series]
	counts ordered[countKey, []float64]
	facts  ordered[fact, []string]
	// seen holds the folder of each run, by the hash of its timings.
	seen     map[string]string
	warnings []string
	// launchOnly names a row whose GPU work outlives the ranges that the CPU clock times.
	launchOnly string
}

// A series is one row's samples on one side.
type series struct {
	name, label, clock, note string
	onGPU                    bool
	// choose picks the instances that count.
	choose func([]proven.Instance) []proven.Instance
	ms     []float64
	// dirs holds the bundle that gave each sample.
	dirs []string
}

type countKey struct{ row, label string }

// An ordered is a map that remembers the order of its keys.
type ordered[K comparable, V any] struct {
	keys   []K
	values map[K]*V
}

func (o *ordered[K, V]) at(key K) *V {
	if o.values[key] == nil {
		if o.values == nil {
			o.values = map[K]*V{}
		}
		o.keys, o.values[key] = append(o.keys, key), new(V)
	}
	return o.values[key]
}

// union returns the keys of a, and then those that only b has.
func union[K comparable, V any](a, b ordered[K, V]) []K {
	return append(slices.Clone(a.keys), slices.DeleteFunc(slices.Clone(b.keys), func(key K) bool { return a.values[key] != nil })...)
}

func readSide(ctx context.Context, path, clock string) (*side, error) {
	s := &side{Side: Side{Path: path}, seen: map[string]string{}}
	info, err := os.Stat(path)
	_, prefixErr := os.Stat(path + ".json")
	switch extension := filepath.Ext(path); {
	case err == nil && info.IsDir():
		return s, s.readSet(ctx, clock)
	case prefixErr == nil, err == nil && (extension == ".json" || extension == ".csv"):
		return s, s.readSweep(ctx, clock)
	case err == nil:
		return nil, fmt.Errorf("%s is neither a bundle, a set nor a sweep; `tracepact import` makes a bundle of a trace", path)
	}
	return nil, fmt.Errorf("%w; name a bundle, a folder of bundles, or a sweep's PREFIX.json", err)
}

func (s *side) readSet(ctx context.Context, clock string) error {
	runs, err := runsIn(ctx, s.Path)
	s.kind, s.Runs = bundles, len(runs)
	for i := 0; err == nil && i < len(runs); i++ {
		_, err = s.readRun(ctx, runs[i], "", func(l contract.LabelResult) *series {
			row := s.series.at(l.Name)
			if row.name == "" {
				*row = series{name: l.Name, label: l.Name, clock: proven.CPU, choose: func(all []proven.Instance) []proven.Instance { return all }}
				if l.On == contract.GPU {
					row.clock = cmp.Or(clock, proven.GPUBusy)
				}
			}
			return row
		})
	}
	return err
}

func (s *side) readSweep(ctx context.Context, clock string) error {
	sweep, err := bench.Load(s.Path)
	if err != nil {
		return err
	}
	if !sweep.Complete() {
		return fmt.Errorf("%s is a sweep that was stopped; run the same `tracepact bench` again to finish it", s.Path)
	}
	config := sweep.Config()
	s.kind = sweeps
	s.note(fact{what: "measured labels", binding: true}, config.Label)
	s.note(fact{what: "clocks", binding: true}, cmp.Or(clock, config.Clock))
	s.note(fact{what: "cache modes", binding: true}, string(config.CacheMode))
	s.note(fact{what: "modes of concurrency", binding: true}, string(config.ConcurrencyMode))
	s.note(fact{what: "warm-ups"}, fmt.Sprint(*cmp.Or(config.Warmup, new(1))))
	s.note(fact{what: "CPUs"}, config.Hardware.CPU)
	choose := func(all []proven.Instance) []proven.Instance {
		return proven.Samples(all, config.CacheMode == bench.Cold, config.Warmup)
	}
	for _, r := range sweep.Rows() {
		if r.Status == bench.Skipped {
			continue
		}
		// Maps print in order of key, so the order of a spec's parameters does not matter.
		row := s.series.at(fmt.Sprintf("%q %d", r.Params, r.Concurrency))
		*row = series{name: sweep.Name(r), label: config.Label, clock: cmp.Or(clock, config.Clock), choose: choose}
		if r.Status == bench.Error {
			row.note = fmt.Sprintf("an error row in %s: %s", s.Path, r.Error)
			continue
		}
		s.Runs = max(s.Runs, len(r.Runs))
		for _, recorded := range r.Runs {
			var copies run
			for _, dir := range recorded.Bundles {
				copies = append(copies, filepath.Join(sweep.Dir(), dir))
			}
			sum, err := s.readRun(ctx, copies, row.name, func(l contract.LabelResult) *series {
				if l.Name == row.label {
					return row
				}
				return nil
			})
			if err != nil {
				return fmt.Errorf("%w\n%s stands on its bundles, so keep them beside it", err, s.Path)
			}
			if sum != strings.Join(recorded.TimingsSHA256, "") {
				return fmt.Errorf("%s is not the run that %s recorded; restore it, or sweep again", copies[0], s.Path)
			}
		}
	}
	return nil
}

// readRun adds a run's facts and counts, and a sample to the series that
// seriesOf gives each label, if any. It returns what identifies the run.
func (s *side) readRun(ctx context.Context, r run, row string, seriesOf func(contract.LabelResult) *series) (identity string, err error) {
	type sample struct {
		ns     []float64
		median float64
		dir    string
	}
	var slowest ordered[*series, sample]
	var counts ordered[string, int]
	var facts ordered[fact, []string]
	for _, dir := range r {
		b, err := proven.Open(ctx, dir)
		if err != nil {
			return "", err
		}
		timings, err := b.Timings(ctx)
		if err == nil {
			err = s.describe(&facts, b)
		}
		if err != nil {
			return "", err
		}
		identity += b.TimingsSHA256()
		var byCPU []*series
		for _, l := range b.Ledger.Labels {
			*counts.at(l.Name) += l.Count
			if into := seriesOf(l); into != nil {
				into.onGPU = l.On == contract.GPU
				if into.onGPU && into.clock == proven.CPU {
					byCPU = append(byCPU, into)
				}
				if ns := proven.Times(into.choose(timings[l.Name]), into.clock); len(ns) > 0 {
					median, worst := stat.Median(ns), slowest.at(into)
					if median >= worst.median {
						worst.median, worst.dir = median, dir
					}
					if s.kind == sweeps {
						worst.ns = append(worst.ns, ns...)
					}
				}
			}
		}
		if err := s.findLaunchOnly(ctx, b, byCPU); err != nil {
			return "", err
		}
	}
	if first, twice := s.seen[identity]; twice {
		return "", fmt.Errorf("%s and %s hold the same run, and a copy is no new sample; remove one", first, r[0])
	}
	s.seen[identity] = r[0]
	for into, worst := range slowest.values {
		// Copies serve side by side, while the ranks of a job wait for the slowest.
		if s.kind == sweeps {
			worst.median = stat.Median(worst.ns)
		}
		into.ms, into.dirs = append(into.ms, worst.median/1e6), append(into.dirs, worst.dir)
	}
	for _, label := range counts.keys {
		all := s.counts.at(countKey{row, label})
		*all = append(*all, float64(*counts.values[label]))
	}
	for _, f := range facts.keys {
		s.note(f, strings.Join(slices.Compact(slices.Sorted(slices.Values(*facts.values[f]))), " + "))
	}
	return identity, nil
}

func (s *side) warn(format string, args ...any) {
	if message := text.Terminal(fmt.Sprintf(format, args...)); !slices.Contains(s.warnings, message) {
		s.warnings = append(s.warnings, message)
	}
}
