package job

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/tracepact/tracepact/bundle"
	"github.com/tracepact/tracepact/contract"
	"github.com/tracepact/tracepact/internal/proven"
	"github.com/tracepact/tracepact/internal/text"
	"github.com/tracepact/tracepact/manifest"
	"github.com/tracepact/tracepact/nsys"
)

// readResults takes the ledger and timings that the manifest hashes. Of the
// trace it checks only the size: hashing that is an audit's work.
func (r *member) readResults(ctx context.Context, b *bundle.Bundle, untimed bool) error {
	for _, a := range b.Manifest.Artifacts {
		if info, err := os.Stat(b.Path(a.Path)); err != nil {
			return err
		} else if !info.Mode().IsRegular() || info.Size() != a.SizeBytes {
			return fmt.Errorf("%s has %s, and its manifest says %s", b.Path(a.Path), text.Count(info.Size(), "byte"), text.Number(a.SizeBytes))
		}
	}
	var ledger contract.Ledger
	err := readHashed(b, bundle.ContractFile, func(io.Reader) error { return nil })
	if err == nil {
		err = readHashed(b, bundle.LedgerFile, func(in io.Reader) error { return json.NewDecoder(io.LimitReader(in, 256<<20)).Decode(&ledger) })
	}
	if err != nil {
		return err
	}
	if passed := b.Manifest.Status == manifest.Passed; ledger.OK != (len(ledger.Findings) == 0) || b.Manifest.Outcome.RanWhole() && passed != ledger.OK {
		return fmt.Errorf("its status is %s, which its ledger does not bear out", b.Manifest.Status)
	}
	durations := r.takeLedger(&ledger)
	if untimed {
		return nil
	}
	err = readHashed(b, bundle.TimingsFile, func(in io.Reader) error {
		return proven.ReadTimings(ctx, in, &ledger, func(label int, in proven.Instance) {
			if in.Timed {
				durations[label].add(&ledger.Labels[label], in.CPUNS, in.GPUBusyNS)
			}
		})
	})
	if err != nil {
		return err
	}
	r.takeDurations(durations)
	return nil
}

// readHashed streams a file through use, and refuses it unless it has its listed hash.
func readHashed(b *bundle.Bundle, name string, use func(io.Reader) error) error {
	a, listed := b.Manifest.Artifact(name)
	if !listed {
		return fmt.Errorf("its manifest lists no %s", name)
	}
	f, err := os.Open(b.Path(name))
	if err != nil {
		return err
	}
	defer f.Close()
	h := sha256.New()
	in := io.TeeReader(io.LimitReader(f, a.SizeBytes+1), h)
	unusable := use(in)
	if _, err := io.Copy(io.Discard, in); err != nil {
		return err
	}
	if hex.EncodeToString(h.Sum(nil)) != a.SHA256 {
		return fmt.Errorf("%s does not have the hash that its manifest lists", b.Path(name))
	}
	if unusable != nil {
		return fmt.Errorf("%s: %w", b.Path(name), unusable)
	}
	return nil
}

// check makes the ledger and timings anew from the rank's trace.
func (r *member) check(ctx context.Context, b *bundle.Bundle, c *contract.Contract) error {
	t, err := nsys.Open(ctx, b.Dir, nsys.Options{})
	if err != nil {
		return err
	}
	result, err := contract.Check(ctx, c, t)
	if err != nil {
		return err
	}
	durations := r.takeLedger(&result.Ledger)
	for label, t := range result.AllTimings() {
		if t.Status == contract.Timed {
			durations[label].add(&result.Ledger.Labels[label], t.CPUNS, t.GPUBusyNS)
		}
	}
	r.takeDurations(durations)
	if b.Manifest.Outcome.RanWhole() {
		if r.Status = manifest.Failed; result.Ledger.OK {
			r.Status = manifest.Passed
		}
	}
	return nil
}

// A duration sums the timed instances of one label, on its default clock.
type duration struct {
	n          int
	total, max int64
}

func (d *duration) add(l *contract.LabelResult, cpuNS, gpuBusyNS int64) {
	ns := cpuNS
	if l.On == contract.GPU {
		if ns = gpuBusyNS; l.Basis == contract.BasisNone {
			return
		}
	}
	d.n, d.total, d.max = d.n+1, d.total+ns, max(d.max, ns)
}

func (r *member) takeLedger(ledger *contract.Ledger) []duration {
	for _, l := range ledger.Labels {
		r.Labels = append(r.Labels, RankLabel{Name: l.Name, Count: l.Count, Projected: l.Projected, OK: l.OK})
	}
	for _, f := range ledger.Findings {
		r.findings = append(r.findings, Finding{Code: f.Code, Label: f.Label, Message: f.Message})
	}
	for _, w := range ledger.Warnings {
		// nsys warns on every rank, and good traces too; each rank's ledger has those.
		if w.Code != contract.NsysWarning {
			r.warnings = append(r.warnings, Finding{Code: w.Code, Label: w.Label, Message: w.Message})
		}
	}
	return make([]duration, len(ledger.Labels))
}

func (r *member) takeDurations(durations []duration) {
	for i, d := range durations {
		if l := &r.Labels[i]; d.n > 0 {
			l.Timed, l.MeanNS, l.MaxNS = d.n, new(d.total/int64(d.n)), new(d.max)
		}
	}
}

// heldContract returns the contract of a rank.
func heldContract(dir string) (*contract.Contract, error) {
	b, err := bundle.Open(dir)
	if err != nil {
		return nil, err
	}
	var source bytes.Buffer
	err = readHashed(b, bundle.ContractFile, func(in io.Reader) error {
		_, err := source.ReadFrom(io.LimitReader(in, 8<<20))
		return err
	})
	if err != nil {
		return nil, err
	}
	return contract.Parse(bundle.ContractFile, source.Bytes())
}
