package proven

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"github.com/tracepact/tracepact/bundle"
	"github.com/tracepact/tracepact/contract"
	"github.com/tracepact/tracepact/internal/text"
)

// The clocks by which an instance can be timed.
const (
	CPU     = "cpu"
	GPUSpan = "gpu-span"
	GPUBusy = "gpu-busy"
)

// An Instance is a row of timings.csv. Unless it is Timed, its times mean nothing.
type Instance struct {
	Timed                               bool
	PID, TID, StartNS                   int64
	CPUNS, GPUSpanNS, GPUBusyNS, GPUOps int64
}

// Time returns the instance's nanoseconds by a clock. One that launched nothing
// has no time on the GPU.
func (i Instance) Time(clock string) (ns float64, ok bool) {
	switch clock {
	case GPUSpan:
		return float64(i.GPUSpanNS), i.Timed && i.GPUOps > 0
	case GPUBusy:
		return float64(i.GPUBusyNS), i.Timed && i.GPUOps > 0
	}
	return float64(i.CPUNS), i.Timed
}

// Times returns the time of each instance that has one.
func Times(instances []Instance, clock string) (ns []float64) {
	for _, i := range instances {
		if t, ok := i.Time(clock); ok {
			ns = append(ns, t)
		}
	}
	return ns
}

// Timings returns each label's instances, in order of start.
func (b *Bundle) Timings(ctx context.Context) (map[string][]Instance, error) {
	f, err := os.Open(b.Path(bundle.TimingsFile))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	byCell, err := readTimings(ctx, f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; `tracepact audit` says more", f.Name(), err)
	}
	byLabel := map[string][]Instance{}
	for _, l := range b.Ledger.Labels {
		if byLabel[l.Name] = byCell[text.Cell(l.Name)]; len(byLabel[l.Name]) != l.Count {
			return nil, fmt.Errorf("%s: its rows of %s are not the %d of the ledger; `tracepact audit` says more", f.Name(), text.Quote(l.Name), l.Count)
		}
	}
	return byLabel, nil
}

func readTimings(ctx context.Context, r io.Reader) (map[string][]Instance, error) {
	rows := csv.NewReader(r)
	rows.ReuseRecord = true
	header, err := rows.Read()
	if err != nil {
		return nil, err
	}
	names := []string{"label", "status", "pid", "tid", "start_ns", "cpu_ns", "gpu_span_ns", "gpu_busy_ns", "gpu_ops"}
	at := make([]int, len(names))
	for i, name := range names {
		if at[i] = slices.Index(header, name); at[i] < 0 {
			return nil, fmt.Errorf("it has no column %s", name)
		}
	}
	instances := map[string][]Instance{}
	for ctx.Err() == nil {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return instances, nil
		} else if err != nil {
			return nil, err
		}
		in := Instance{Timed: row[at[1]] == contract.Timed.String()}
		for i, into := range []*int64{&in.PID, &in.TID, &in.StartNS, &in.CPUNS, &in.GPUSpanNS, &in.GPUBusyNS, &in.GPUOps} {
			if cell := row[at[2+i]]; cell != "" {
				if *into, err = strconv.ParseInt(cell, 10, 64); err != nil {
					return nil, fmt.Errorf("%s is %s, which is no whole number", names[2+i], text.Quote(cell))
				}
			}
		}
		instances[row[at[0]]] = append(instances[row[at[0]]], in)
	}
	return nil, ctx.Err()
}
