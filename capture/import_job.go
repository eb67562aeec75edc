package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/tracepact/tracepact/bundle"
	"github.com/tracepact/tracepact/internal/folder"
	"github.com/tracepact/tracepact/internal/launcher"
	"github.com/tracepact/tracepact/internal/parallel"
	"github.com/tracepact/tracepact/internal/rankset"
	"github.com/tracepact/tracepact/internal/text"
	"github.com/tracepact/tracepact/manifest"
	"github.com/tracepact/tracepact/nsys"
)

// A rankTrace is one trace of a set, exported and not yet checked.
type rankTrace struct {
	*staged
	rank        *manifest.Rank // nil while it is not known
	correlation string
}

// ImportJob makes opts.Output a job's folder, with a bundle for each trace.
// Ranks are those that the traces record, as tags or in their launcher's
// variables; else the number in which their paths differ. size is the job's
// number of ranks, or 0 to go by the traces. The folder appears by one rename.
func ImportJob(ctx context.Context, paths []string, size int, opts Options) (err error) {
	if _, err := newManifest(manifest.Imported, opts); err != nil {
		return err
	}
	if len(paths) == 0 {
		return errors.New("a job needs at least one trace")
	}
	if size < 0 || size > rankset.MaxSize {
		return fmt.Errorf("a job cannot have %d ranks; give 1 to %s", size, text.Number(rankset.MaxSize))
	}
	opts.Inputs, opts.Progress = slices.Concat(paths, opts.Inputs), nil
	job, err := folder.Begin(folder.Job, opts.Output, opts.Force, opts.Inputs...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, job.Discard()) }()

	traces := make([]rankTrace, len(paths))
	err = parallel.Each(ctx, len(paths), nil, func(ctx context.Context, i int) (err error) {
		each := opts
		each.Output, each.Inputs = filepath.Join(job.Dir, strconv.Itoa(i)), nil
		if traces[i].staged, err = stage(ctx, paths[i], each); err == nil {
			err = traces[i].readRank(ctx)
		}
		return err
	})
	if err == nil {
		err = numberRanks(traces, paths, size)
	}
	if err != nil {
		return err
	}
	shared := uuid.NewString()
	err = parallel.Each(ctx, len(paths), nil, func(ctx context.Context, i int) error {
		t, each := &traces[i], opts
		each.rank, each.CorrelationID = t.rank, cmp.Or(opts.CorrelationID, t.correlation, shared)
		if _, err := t.finish(ctx, each); err != nil {
			return err
		}
		return os.Rename(filepath.Join(job.Dir, strconv.Itoa(i)), filepath.Join(job.Dir, folder.RankName(t.rank.Number)))
	})
	if err != nil {
		return err
	}
	return job.Publish()
}

func (t *rankTrace) readRank(ctx context.Context) error {
	tags, variables, err := nsys.ReadLaunch(ctx, t.draft.Path(bundle.ExportFile), launcher.Reads)
	if err == nil {
		t.rank, err = manifest.RankOf(tags)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", t.src.Path, err)
	}
	t.correlation = tags[manifest.TagCorrelationID]
	// Variables that make no sense leave the numbering to the file's name.
	if l, _ := launcher.Detect(func(name string) string { return variables[name] }, launcher.Auto); l != nil && t.rank == nil {
		t.rank, t.correlation = &l.Rank, cmp.Or(t.correlation, l.CorrelationID)
	}
	return nil
}

func numberRanks(traces []rankTrace, paths []string, size int) error {
	unknown := slices.IndexFunc(traces, func(t rankTrace) bool { return t.rank == nil })
	known := slices.IndexFunc(traces, func(t rankTrace) bool { return t.rank != nil })
	if unknown >= 0 && known >= 0 {
		return fmt.Errorf("%s records its rank and %s does not, so they are not of one job; leave one out", paths[known], paths[unknown])
	}
	if unknown >= 0 {
		numbers, err := numbersInNames(paths)
		if err != nil {
			return err
		}
		for i, n := range numbers {
			traces[i].rank = &manifest.Rank{Number: n, Size: cmp.Or(size, slices.Max(numbers)+1), From: "file-name", SizeGuessed: size == 0}
		}
	}
	taken := map[int]string{}
	for i, t := range traces {
		switch r := t.rank; {
		case taken[r.Number] != "":
			return fmt.Errorf("%s and %s are both rank %d; leave out the one that is not of this run", taken[r.Number], paths[i], r.Number)
		case r.Number >= r.Size || size != 0 && size != r.Size:
			return fmt.Errorf("%s is rank %d of %d, which does not fit --size %d; correct that flag", paths[i], r.Number, max(r.Size, r.Number+1), size)
		}
		taken[t.rank.Number] = paths[i]
	}
	return nil
}

var (
	digits    = regexp.MustCompile(`\d+`)
	afterRank = regexp.MustCompile(`(?i)rank[-_. ]?(\d+)`)
)

// numbersInNames returns the number after the last "rank" of each path, or else
// the one number that tells all the paths apart.
func numbersInNames(paths []string) ([]int, error) {
	var named []string
	var columns [][]string // counted from the end of the path
	for _, path := range paths {
		if m := afterRank.FindAllStringSubmatch(path, -1); m != nil {
			named = append(named, m[len(m)-1][1])
		}
		found := digits.FindAllString(path, -1)
		slices.Reverse(found)
		for i, number := range found {
			if i == len(columns) {
				columns = append(columns, nil)
			}
			columns[i] = append(columns[i], number)
		}
	}
	if numbers := distinctRanks(named, len(paths)); numbers != nil {
		return numbers, nil
	}
	var fits [][]int
	for _, column := range columns {
		if numbers := distinctRanks(column, len(paths)); numbers != nil {
			fits = append(fits, numbers)
		}
	}
	if len(fits) != 1 {
		return nil, fmt.Errorf("the traces record no ranks, and their names do not tell them (%s); name them rank0, rank1 and so on", text.Clip(strings.Join(paths, ", "), 200))
	}
	return fits[0], nil
}

func distinctRanks(written []string, want int) []int {
	numbers := make([]int, len(written))
	for i, s := range written {
		var err error
		if numbers[i], err = strconv.Atoi(s); err != nil || numbers[i] >= rankset.MaxSize {
			return nil
		}
	}
	if rankset.Of(numbers...).Len() != want {
		return nil
	}
	return numbers
}
