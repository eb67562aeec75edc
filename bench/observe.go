package bench

import (
	"context"
	"errors"
	"fmt"

	"github.com/tracepact/tracepact/internal/proven"
	"github.com/tracepact/tracepact/internal/text"
	"github.com/tracepact/tracepact/internal/trial"
)

// An observation is what the bundles of one run show. Its spans are on one
// clock, that of the machine.
type observation struct {
	bundles []*proven.Bundle
	// ns holds the samples of all copies.
	ns []float64
	// windows holds, for each copy, the time from its first sample's start to its last one's end.
	windows []span
	// instances holds every timed instance, and gpuWork every GPU operation.
	instances, gpuWork []span
	// firstKept says that a process had nothing but what would be its warm-up.
	firstKept bool
}

// observe reads a run that went well. Without onGPU it reads no trace, and so
// knows nothing of when the GPU worked.
func (w *sweep) observe(ctx context.Context, result trial.Result, onGPU bool) (*observation, error) {
	o, config := &observation{}, &w.report.doc.Config
	for _, p := range result.Processes {
		b, err := proven.Open(ctx, p.Bundle)
		if err != nil {
			return nil, err
		}
		timings, err := b.Timings(ctx)
		if err != nil {
			return nil, err
		}
		all := timings[config.Label]
		samples := proven.Samples(all, config.CacheMode == Cold, config.Warmup)
		ns := proven.Times(samples, config.Clock)
		switch {
		case len(ns) > 0:
		case config.CacheMode == Cold:
			return nil, errors.New("a cold sample is a process's first instance, and that was not timed; remove skip_first from the contract")
		default:
			return nil, fmt.Errorf("of %s of %s, none is left after the warm-up; run it more often, or lower warmup under [measure]", text.Count(len(all), "instance"), text.Quote(config.Label))
		}
		o.bundles, o.ns = append(o.bundles, b), append(o.ns, ns...)
		o.firstKept = o.firstKept || config.CacheMode == Warm && config.Warmup == nil && samples[0] == all[0]

		// An instance lasts until its GPU work ends.
		gpuEnds := map[[3]int64]int64{}
		if onGPU && b.Ledger.Trace.GPUUsed {
			check, err := b.Check(ctx)
			if err != nil {
				return nil, err
			}
			for t := range check.Timings(config.Label) {
				gpuEnds[[3]int64{t.PID, t.TID, t.StartNS}] = t.GPUStartNS + t.GPUSpanNS
			}
			ops := &check.Index().Trace().Ops
			for i := range ops.Len() {
				o.gpuWork = append(o.gpuWork, span{p.EpochNS + ops.Start[i], p.EpochNS + ops.End[i]})
			}
		}
		spans := func(instances []proven.Instance) (timed []span) {
			for _, i := range instances {
				if i.Timed {
					timed = append(timed, span{p.EpochNS + i.StartNS, p.EpochNS + max(i.StartNS+max(i.CPUNS, 1), gpuEnds[[3]int64{i.PID, i.TID, i.StartNS}])})
				}
			}
			return timed
		}
		o.instances, o.windows = append(o.instances, spans(all)...), append(o.windows, hull(spans(samples)))
	}
	return o, nil
}

// rates returns the instances a second, the share of the time in which the GPU
// worked, and the share of the run in which all copies were at work. The first
// two are of that common time or, if it is under a tenth, of the whole run.
func (o *observation) rates() (perSecond, busy, overlap float64) {
	window, common := hull(o.windows), o.windows[0]
	for _, copyWindow := range o.windows {
		common = common.clip(copyWindow)
	}
	if overlap = common.length() / window.length(); overlap >= 0.1 {
		window = common
	}
	done := 0.0
	for _, i := range o.instances {
		done += i.clip(window).length() / i.length()
	}
	return done / window.length() * 1e9, covered(o.gpuWork, window) / window.length(), overlap
}
