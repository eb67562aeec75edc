package job

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/tracepact/tracepact/bundle"
	"github.com/tracepact/tracepact/contract"
	"github.com/tracepact/tracepact/internal/folder"
	"github.com/tracepact/tracepact/internal/parallel"
	"github.com/tracepact/tracepact/internal/rankset"
	"github.com/tracepact/tracepact/internal/text"
	"github.com/tracepact/tracepact/manifest"
)

// Options adjust [Collect]. The zero value serves.
type Options struct {
	// CorrelationID, if set, is that of the run which the folder should hold.
	CorrelationID string
	// Contract, if set, is checked against each rank's trace, in place of the
	// contract and the ledger in its bundle.
	Contract *contract.Contract
	// Progress is told how many ranks have been read. Calls do not overlap.
	Progress func(done, total int64)

	// fixtures admits ranks that declare their timings left out.
	fixtures bool
}

// Collect reads the ranks in a job's folder, and judges them. It writes nothing.
func Collect(ctx context.Context, dir string, opts Options) (*Manifest, error) {
	names, drafts, err := list(dir)
	if err != nil {
		return nil, err
	}
	members := make([]*member, len(names))
	err = parallel.Each(ctx, len(names), opts.Progress, func(ctx context.Context, i int) error {
		members[i] = readMember(ctx, dir, names[i], opts)
		return nil
	})
	if err != nil {
		return nil, err
	}
	// Of two bundles of one rank, that with the rank's own name comes first.
	renamed := func(r *member) int { return strings.Compare(r.Path, folder.RankName(r.Rank.Rank)) & 1 }
	slices.SortStableFunc(members, func(a, b *member) int { return cmp.Or(a.Rank.Rank-b.Rank.Rank, renamed(a)-renamed(b)) })

	c := &collector{Manifest: Manifest{Schema: Schema, SourceRevisions: map[string]string{}, Labels: []Label{}, Ranks: []Rank{}}}
	c.admit(members, opts.CorrelationID)
	c.findMissing(members, drafts)
	if held := c.compare(dir, opts.Contract); held != nil {
		c.sumLabels(held)
	}
	for _, r := range members {
		c.Ranks = append(c.Ranks, r.Rank)
		c.findings.addAll(r.Rank.Rank, r.findings)
		c.warnings.addAll(r.Rank.Rank, r.warnings)
	}
	c.Findings, c.Warnings = c.findings.list(), c.warnings.list()
	c.OK, c.Status = len(c.Findings) == 0, manifest.Passed
	if slices.ContainsFunc(c.Findings, func(f Finding) bool { return f.Code == MissingRank || f.Code == CutShort }) {
		c.Status = manifest.Incomplete
	} else if !c.OK {
		c.Status = manifest.Failed
	}
	return new(c.Manifest), nil
}

var errNoRanks = errors.New("holds no rank's bundle")

// list returns the folders that are bundles or named as ranks, and the ranks
// that left an unfinished one.
func list(dir string) (names []string, drafts rankset.Set, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, nil, fmt.Errorf("%w; name the folder that the job's ranks were given as -o", err)
	}
	if folder.IsBundle(dir) {
		return nil, nil, fmt.Errorf("%s is one bundle, not a job; a job is what two or more ranks write under srun, mpirun or torchrun", dir)
	}
	var unfinished []int
	for _, entry := range entries {
		switch rank, draft := folder.ParseRankName(entry.Name()); {
		case draft:
			unfinished = append(unfinished, rank)
		case rank >= 0:
			names = append(names, entry.Name())
		case !strings.HasPrefix(entry.Name(), "."):
			if folder.IsBundle(filepath.Join(dir, entry.Name())) {
				names = append(names, entry.Name())
			}
		}
	}
	if drafts = rankset.Of(unfinished...); len(names) == 0 && len(drafts) > 0 {
		return nil, nil, fmt.Errorf("%s: no rank has finished (%s began); wait for the job, or see why it was killed", dir, drafts.Words())
	} else if len(names) == 0 {
		return nil, nil, fmt.Errorf("%s %w; name the folder that the job's ranks were given as -o, on a file system that all nodes share", dir, errNoRanks)
	}
	return names, drafts, nil
}

type collector struct {
	Manifest
	traced rankset.Set
	// ranks are the members that are of this run, each number once, in order.
	ranks              []*member
	findings, warnings tally
}

func (l launch) expected() rankset.Set {
	traced, _ := rankset.Parse(cmp.Or(l.traced, "all")) // loading the manifest has checked it
	return traced.Below(l.size)
}

func (l launch) String() string {
	s := fmt.Sprintf("%s (%s", text.Quote(l.correlation), text.Count(l.size, "rank"))
	if l.traced != "" {
		s += ", tracing " + text.Clip(l.traced, 60)
	}
	if l.id != "" && l.id != l.correlation {
		s += ", launch " + text.Quote(l.id)
	}
	return s + ")"
}

// chooseLaunch returns the run that the folder is of: the one asked for, else
// the most nearly whole, else the latest. A small job may have been written
// over a large one, so the commonest will not do. The choice only decides which
// ranks are named, since a folder with two runs fails either way.
func chooseLaunch(members []*member, correlation string) (chosen launch) {
	type candidate struct {
		launch
		ranks  []int
		latest time.Time
		share  float64
	}
	var all []*candidate
	known := map[launch]*candidate{}
	for _, r := range members {
		if r.Stray {
			continue
		}
		if known[r.launch] == nil {
			known[r.launch] = &candidate{launch: r.launch}
			all = append(all, known[r.launch])
		}
		c := known[r.launch]
		if c.ranks = append(c.ranks, r.Rank.Rank); r.started.After(c.latest) {
			c.latest = r.started
		}
	}
	for _, c := range all {
		if c.share = float64(rankset.Of(c.ranks...).Len()) / float64(c.expected().Len()); c.correlation == correlation {
			c.share++
		}
	}
	if len(all) > 0 {
		chosen = slices.MaxFunc(all, func(a, b *candidate) int { return cmp.Or(cmp.Compare(a.share, b.share), a.latest.Compare(b.latest)) }).launch
	}
	return chosen
}

// admit picks the members that are the ranks of one run.
func (c *collector) admit(members []*member, correlation string) {
	run := chooseLaunch(members, correlation)
	c.Correlation.ID, c.LaunchID, c.Size, c.traced = run.correlation, run.id, run.size, run.expected()
	c.Traced = c.traced.String()
	sessions := map[string]int{}
	for _, r := range members {
		exclude := func(code contract.Code, format string, args ...any) {
			r.Stray, r.findings, r.warnings, r.Labels = true, nil, nil, []RankLabel{}
			r.fail(code, format, args...)
		}
		switch last := len(c.ranks) - 1; {
		case r.Stray:
		case r.launch != run:
			exclude(StaleRank, "%s is left over from another run: it is of %s, and the job is %s; delete it, or capture each run into a new folder", text.Quote(r.Path), r.launch, run)
		case last >= 0 && c.ranks[last].Rank.Rank == r.Rank.Rank:
			exclude(DuplicateRank, "it is there twice, as %s and %s; remove one", text.Quote(c.ranks[last].Path), text.Quote(r.Path))
		default:
			if twin, seen := sessions[r.session]; seen && r.session != "" {
				r.fail(DuplicateTrace, "it has the same trace as rank %d; import each rank's own", twin)
			}
			sessions[r.session], c.ranks = r.Rank.Rank, append(c.ranks, r)
			c.Generated = c.Generated || r.generated
		}
	}
	if len(c.ranks) == 0 {
		return
	}
	if correlation != "" && correlation != run.correlation {
		c.findings.add(Finding{Code: OtherRun, Message: fmt.Sprintf("the job is of the run %s, not of %s; check the folder's name", run, text.Quote(correlation))})
	}
	if run.id == "" && correlation == "" {
		c.warnings.add(Finding{Code: RunUnproven, Message: "the launcher gave no id of its own, so a leftover of an earlier run shows only if its correlation id differs; give each run its own --correlation-id, or torchrun an --rdzv-id"})
	}
	if run.sizeGuessed {
		c.warnings.add(Finding{Code: SizeUnproven, Message: fmt.Sprintf("the traces do not say how many ranks the job had, so one missing after rank %d would not show; import with --size", run.size-1)})
	}
}

func (c *collector) findMissing(members []*member, drafts rankset.Set) {
	present, stray := map[int]bool{}, map[int]bool{}
	for _, r := range members {
		present[r.Rank.Rank] = present[r.Rank.Rank] || !r.Stray
		stray[r.Rank.Rank] = stray[r.Rank.Rank] || r.Stray
	}
	var missing, killed, silent []int
	for n := range c.traced.Ranks() {
		switch {
		case present[n]:
			continue
		case drafts.Has(n):
			killed = append(killed, n)
		case !stray[n]: // a stray in its place has its own finding
			silent = append(silent, n)
		}
		missing = append(missing, n)
	}
	c.Missing = rankset.Of(missing...).String()
	if len(killed) > 0 {
		c.findings.add(Finding{Code: MissingRank, Message: "missing, with an unfinished bundle: still running, or killed before nsys had written; wait, or allow more time between SIGTERM and SIGKILL"}, killed...)
	}
	if len(silent) > 0 {
		c.findings.append(Finding{Code: MissingRank, Message: "missing: never started, killed, or writing to a folder that this host does not share; see the job's output"}, silent...)
	}
}

// commonest returns the value that most items have, the earliest of equals.
func commonest[T any, V comparable](items []T, value func(T) V) (best V) {
	counts := map[V]int{}
	for _, item := range items {
		counts[value(item)]++
	}
	most := slices.Max(append(slices.Collect(maps.Values(counts)), 0))
	for _, item := range items {
		if counts[value(item)] == most {
			return value(item)
		}
	}
	return best
}

// compare names the ranks that differ from most, and returns the job's contract.
func (c *collector) compare(dir string, recheck *contract.Contract) *contract.Contract {
	type value = unique.Handle[string]
	differ := func(into *tally, code contract.Code, format string, of func(*member) value) value {
		usual := commonest(c.ranks, of)
		for _, r := range c.ranks {
			if own := of(r); own != usual {
				into.add(Finding{Code: code, Message: fmt.Sprintf(format, cmp.Or(own.Value(), "none"), cmp.Or(usual.Value(), "none"))}, r.Rank.Rank)
			}
		}
		return usual
	}
	sources := differ(&c.findings, RevisionMismatch, "other source revisions: %s, where the job has %s; run all ranks from one checkout, and keep their output out of it", func(r *member) value { return r.sources })
	differ(&c.warnings, MixedGPUs, "other GPUs: %s, where the job has %s; a straggler may only be the slower model", func(r *member) value { return r.gpus })
	differ(&c.warnings, MixedPrograms, "another executable: SHA-256 %.12s, where the job has %.12s", func(r *member) value { return r.program })
	differ(&c.warnings, MixedProfilers, "another nsys: %s, where the job has %s", func(r *member) value { return r.profiler })
	var usual value
	if recheck == nil {
		usual = differ(&c.findings, ContractMismatch, "another contract: SHA-256 %.12s, where the job has %.12s; give all ranks one contract, with `ranks` on the rules for some", func(r *member) value { return r.contract })
	}
	if i := slices.IndexFunc(c.ranks, func(r *member) bool { return r.sources == sources }); i >= 0 {
		if b, err := bundle.Open(filepath.Join(dir, c.ranks[i].Path)); err == nil {
			c.SourceRevisions = b.Manifest.SourceRevisions
		}
	}
	held := recheck
	for _, r := range c.ranks {
		if held == nil && r.contract == usual {
			var err error
			if held, err = heldContract(filepath.Join(dir, r.Path)); err != nil && len(r.findings) == 0 {
				r.fail(DamagedRank, "its contract cannot be read: %s", strings.ReplaceAll(err.Error(), "\n", "; "))
			}
		}
	}
	if held != nil {
		c.ContractSHA256 = fmt.Sprintf("%x", sha256.Sum256(held.Source()))
	}
	return held
}
