package capture

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tracepact/tracepact/bundle"
	"github.com/tracepact/tracepact/manifest"
)

// RunRank is [Run] for one rank of a job, whose folder is opts.Output. Ranks
// share no file and take no lock: each renames its own bundle into that folder.
// All must be given the same correlation id.
func RunRank(ctx context.Context, c Command, opts Options, rank manifest.Rank) (*Result, error) {
	job := opts.Output
	if exists(filepath.Join(job, manifest.FileName)) {
		return nil, fmt.Errorf("%s is a bundle, so it cannot hold the ranks of a job; choose another name", job)
	}
	if opts.Contract != nil && job != "" {
		opts.Output, opts.Contract = filepath.Join(job, bundle.RankName(rank.Number)), opts.Contract.ForRank(rank.Number)
	}
	opts.rank = &rank
	result, err := Run(ctx, c, opts)
	if err == nil && opts.Force {
		// It vouches for the bundle that has just been replaced.
		if err := os.Remove(filepath.Join(job, bundle.JobFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			result.Manifest.Outcome.Notes = append(result.Manifest.Outcome.Notes, "the job's old manifest is still there: "+err.Error())
		}
	}
	return result, err
}

// AwaitRanks waits while other ranks of r's job are being captured. Launchers
// kill all ranks once one exits with a failure, which would cost their traces.
// After a command that failed it waits only briefly, since the others may be
// blocked until they are killed.
func AwaitRanks(ctx context.Context, r *Result) {
	limit := 5 * time.Minute
	if code := r.Manifest.Outcome.Code; code == manifest.CommandFailed || code == manifest.TimedOut {
		limit = 10 * time.Second
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	// The contract is a draft's first file. Both times are the file server's.
	own, err := os.Stat(r.Path(bundle.ContractFile))
	if err != nil {
		return
	}
	live := func(entry fs.DirEntry) bool {
		if _, draft := bundle.ParseRankName(entry.Name()); !draft {
			return false
		}
		info, err := entry.Info()
		return err == nil && info.ModTime().After(own.ModTime().Add(-30*time.Second))
	}
	for pause := 100 * time.Millisecond; ; pause = min(pause*3/2, 5*time.Second) {
		entries, _ := os.ReadDir(filepath.Dir(r.Dir))
		if !slices.ContainsFunc(entries, live) {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}
