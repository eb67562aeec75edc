package tune

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/tracepact/tracepact/internal/recording"
	"github.com/tracepact/tracepact/internal/search"
	"github.com/tracepact/tracepact/internal/spec"
	"github.com/tracepact/tracepact/internal/stat"
)

// Replay runs the search over the timings in a Kernel Tuner cache or a T4 file,
// gzipped or not. The search sees only the points that it tries. opts.Time
// counts the recorded times of those.
func Replay(ctx context.Context, path string, opts Options) (*Report, error) {
	if err := errors.Join(opts.check(), opts.mayReplace(false)); err != nil {
		return nil, err
	}
	rec, err := recording.Load(path)
	if err != nil {
		return nil, err
	}
	r, err := replay(ctx, rec, filepath.Base(path), &opts)
	if err != nil {
		return nil, err
	}
	return r, opts.write(r)
}

func replay(ctx context.Context, rec *recording.Recording, name string, opts *Options) (*Report, error) {
	f := field{space: spec.NewSpace(rec.Params)}
	p, recorded := planList(f.space, rec.Points, opts.Budget, opts), search.NewList(rec.Points)
	for spent := 0.0; opts.Time == 0 || spent*float64(time.Second) < float64(opts.Time); {
		points, err := p.next(1)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if len(points) == 0 {
			break
		}
		for _, point := range points {
			i, _ := recorded.Index(point)
			c := f.enter(point, Ungated)
			c.recall(rec.Runs[i])
			p.learn(c)
			spent += c.GPUSeconds
		}
	}

	// There are no fresh processes to be had, so every candidate that its one
	// run cannot tell from the best is a finalist.
	fastest := f.fastest(true)
	for i, c := range fastest {
		c.ScreenedOut = i >= opts.Finalists && !overlap(c.Summary, fastest[0].Summary)
	}
	stem, _, _ := strings.Cut(name, ".")
	r := &Report{Schema: Schema, Kernel: cmp.Or(rec.Kernel, stem), MeasurementKind: Measured, ConvergenceGate: GateNone, RecordedIn: name, Search: &p.Search}
	if rec.Device != "" {
		r.Device = &Device{Name: rec.Device}
	}
	f.decide(r)
	f.list(r)
	return r, nil
}

func (c *entry) recall(run recording.Run) {
	if run.Failure != "" {
		status := StatusError
		if strings.EqualFold(run.Failure, "timeout") {
			status = StatusTimeout
		}
		c.fail(status, "run", "recorded as failed: "+run.Failure)
		return
	}
	kept := stat.TrimIQR(run.TimesMS)
	// Kernel Tuner takes seven times by default. Trimming must not cost those their interval.
	if len(kept) < stat.MinForInterval {
		kept = run.TimesMS
	}
	c.Summary = summarize(kept, len(run.TimesMS)-len(kept), WithinRun)
	c.MeasurementStatus, c.ScreeningMS = StatusOK, c.Summary.MedianMS
	c.GPUSeconds = stat.Mean(run.TimesMS) * float64(len(run.TimesMS)) / 1e3
}
