package job

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/csv"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unique"

	"github.com/tracepact/tracepact/bundle"
	"github.com/tracepact/tracepact/contract"
	"github.com/tracepact/tracepact/internal/folder"
	"github.com/tracepact/tracepact/internal/safefile"
	"github.com/tracepact/tracepact/internal/text"
	"github.com/tracepact/tracepact/manifest"
	"github.com/tracepact/tracepact/nsys"
)

// A launch is what all ranks of one run have in common.
type launch struct {
	correlation, id, traced string
	size                    int
	sizeGuessed             bool
}

// A member is what is kept of one bundle.
type member struct {
	Rank
	launch  launch // zero unless its manifest names a rank
	started time.Time
	session string
	// These should be alike on all ranks. Handles keep one copy of each value.
	contract, sources, program, gpus, profiler unique.Handle[string]
	generated                                  bool

	findings, warnings []Finding
}

func (r *member) fail(code contract.Code, format string, args ...any) {
	r.findings = append(r.findings, Finding{Code: code, Message: fmt.Sprintf(format, args...)})
}

// readMember reads a bundle of the job. What is wrong with it becomes a finding.
func readMember(ctx context.Context, dir, name string, opts Options) *member {
	r := &member{Rank: Rank{Path: name, Status: manifest.Incomplete, Labels: []RankLabel{}}}
	r.Rank.Rank, _ = folder.ParseRankName(name)
	dir = filepath.Join(dir, name)
	b, err := openRegular(ctx, dir, &r.ManifestSHA256)
	if err != nil {
		r.Stray = true
		r.fail(DamagedRank, "%s", strings.ReplaceAll(strings.ReplaceAll(err.Error(), dir, name), "\n", "; "))
		return r
	}
	m := b.Manifest
	if r.Status, r.Host = m.Status, m.Hardware.Host; m.Rank == nil {
		r.Stray = true
		r.fail(NotARank, "%s is a bundle of no job; move it out of this folder", text.Quote(name))
		return r
	}
	r.describe(m)
	switch outcome := m.Outcome; {
	case !outcome.RanWhole() && m.Status == manifest.Failed:
		r.fail(RankFailed, "%s", outcome.Message)
	case !outcome.RanWhole() || m.Status == manifest.Incomplete:
		r.fail(CutShort, "it was cut short: %s", outcome.Message)
		if _, checked := m.Artifact(bundle.LedgerFile); !checked {
			return r
		}
	}
	if recheck := opts.Contract; recheck != nil {
		err = r.check(ctx, b, recheck.ForRank(m.Rank.Number))
	} else {
		err = r.readResults(b, opts.fixtures && m.Fixture != nil)
	}
	if err != nil {
		r.fail(DamagedRank, "%s; copy or capture it again", strings.ReplaceAll(err.Error(), dir, name))
	}
	return r
}

func openRegular(ctx context.Context, dir string, sum *string) (*bundle.Bundle, error) {
	path := filepath.Join(dir, manifest.FileName)
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", path)
	}
	if err == nil {
		*sum, _, err = safefile.Hash(ctx, path)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; copy or capture it again", err)
	}
	return bundle.Open(dir)
}

func (r *member) describe(m *manifest.Manifest) {
	r.Rank.Rank, r.session, r.generated = m.Rank.Number, m.SessionUUID, m.Origin == manifest.Generated
	r.launch = launch{m.Correlation.ID, m.Rank.LaunchID, m.Rank.Traced, m.Rank.Size, m.Rank.SizeGuessed}
	if m.Run.StartedAt != nil {
		r.started = *m.Run.StartedAt
	}
	var sources, gpus []string
	for _, name := range slices.Sorted(maps.Keys(m.SourceRevisions)) {
		sources = append(sources, name+" at "+m.SourceRevisions[name])
		if diff := m.SourceDiffs[name]; diff != "" {
			sources[len(sources)-1] += " (changes " + diff + ")"
		}
	}
	for _, d := range m.Hardware.Devices {
		gpus = append(gpus, d.Name)
	}
	slices.Sort(gpus)
	held, _ := m.Artifact(bundle.ContractFile)
	r.contract, r.program, r.profiler = unique.Make(held.SHA256), unique.Make(m.Program.SHA256), unique.Make(m.Tool.Version)
	r.sources, r.gpus = unique.Make(strings.Join(sources, ", ")), unique.Make(strings.Join(slices.Compact(gpus), ", "))
}

// readResults takes the ledger and timings that the manifest hashes. Of the
// trace it checks only the size: hashing that is an audit's work.
func (r *member) readResults(b *bundle.Bundle, untimed bool) error {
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
	if err := readHashed(b, bundle.TimingsFile, func(in io.Reader) error { return readTimings(in, durations) }); err != nil {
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
	for i, l := range result.Ledger.Labels {
		for timing := range result.Timings(l.Name) {
			switch {
			case timing.Status != contract.Timed:
			case !durations[i].gpu:
				durations[i].add(timing.CPUNS)
			case l.Basis != contract.BasisNone:
				durations[i].add(timing.GPUBusyNS)
			}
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

// A duration sums the timed instances of one label.
type duration struct {
	cell       string // the label as timings.csv writes it
	gpu        bool
	left       int // the label's rows that are still to come
	n          int
	total, max int64
}

func (d *duration) add(ns int64) { d.n, d.total, d.max = d.n+1, d.total+ns, max(d.max, ns) }

func (r *member) takeLedger(ledger *contract.Ledger) []duration {
	durations := make([]duration, len(ledger.Labels))
	for i, l := range ledger.Labels {
		r.Labels = append(r.Labels, RankLabel{Name: l.Name, Count: l.Count, Projected: l.Projected, OK: l.OK})
		durations[i] = duration{cell: strings.ReplaceAll(text.Cell(l.Name), "\r\n", "\n"), gpu: l.On == contract.GPU, left: l.Count}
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
	return durations
}

func (r *member) takeDurations(durations []duration) {
	for i, d := range durations {
		if l := &r.Labels[i]; d.n > 0 {
			l.Timed, l.MeanNS, l.MaxNS = d.n, new(d.total/int64(d.n)), new(d.max)
		}
	}
}

// readTimings adds up timings.csv, whose rows are the ledger's instances, in its order.
func readTimings(in io.Reader, durations []duration) error {
	rows := csv.NewReader(in)
	rows.ReuseRecord = true
	header, err := rows.Read()
	label, cpu, gpu := slices.Index(header, "label"), slices.Index(header, "cpu_ns"), slices.Index(header, "gpu_busy_ns")
	if err != nil || min(label, cpu, gpu) < 0 {
		return errors.New("it lacks the columns label, cpu_ns and gpu_busy_ns")
	}
	for i := range durations {
		for d := &durations[i]; d.left > 0; d.left-- {
			row, err := rows.Read()
			if err != nil || row[label] != d.cell {
				return fmt.Errorf("it lacks rows of %s", text.Quote(d.cell))
			}
			cell := row[cpu]
			if d.gpu {
				cell = row[gpu]
			}
			if ns, err := strconv.ParseInt(cell, 10, 64); err == nil && ns >= 0 {
				d.add(ns)
			} else if cell != "" {
				return fmt.Errorf("%s is not a duration", text.Quote(cell))
			}
		}
	}
	return nil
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
