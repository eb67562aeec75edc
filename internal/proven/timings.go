package proven

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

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

// DefaultClock returns the clock that times a label unless the user chooses.
func DefaultClock(on contract.Placement) string {
	if on == contract.GPU {
		return GPUBusy
	}
	return CPU
}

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
	byLabel := map[string][]Instance{}
	err = ReadTimings(ctx, f, b.Ledger, func(label int, in Instance) {
		name := b.Ledger.Labels[label].Name
		byLabel[name] = append(byLabel[name], in)
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w; `tracepact audit` says more", f.Name(), err)
	}
	return byLabel, nil
}

// ReadTimings streams a timings.csv, whose rows must be the ledger's instances,
// in its order. visit is given the index of each one's label.
func ReadTimings(ctx context.Context, r io.Reader, ledger *contract.Ledger, visit func(label int, in Instance)) error {
	rows := csv.NewReader(r)
	rows.ReuseRecord = true
	header, err := rows.Read()
	if err != nil {
		return err
	}
	names := []string{"label", "status", "pid", "tid", "start_ns", "cpu_ns", "gpu_span_ns", "gpu_busy_ns", "gpu_ops"}
	at := make([]int, len(names))
	for i, name := range names {
		if at[i] = slices.Index(header, name); at[i] < 0 {
			return fmt.Errorf("it has no column %s", name)
		}
	}
	for label, l := range ledger.Labels {
		cell := strings.ReplaceAll(text.Cell(l.Name), "\r\n", "\n") // as the CSV reader gives it
		for range l.Count {
			row, err := rows.Read()
			if errors.Is(err, io.EOF) || err == nil && row[at[0]] != cell {
				return fmt.Errorf("its rows of %s are not the %d of the ledger", text.Quote(l.Name), l.Count)
			} else if err := cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			in := Instance{Timed: row[at[1]] == contract.Timed.String()}
			for i, into := range []*int64{&in.PID, &in.TID, &in.StartNS, &in.CPUNS, &in.GPUSpanNS, &in.GPUBusyNS, &in.GPUOps} {
				if cell := row[at[2+i]]; cell != "" {
					if *into, err = strconv.ParseInt(cell, 10, 64); err != nil || *into < 0 && into != &in.StartNS {
						return fmt.Errorf("%s cannot be %s", names[2+i], text.Quote(cell))
					}
				}
			}
			visit(label, in)
		}
	}
	if _, err := rows.Read(); !errors.Is(err, io.EOF) {
		return errors.New("it has more rows than the ledger has instances")
	}
	return nil
}
