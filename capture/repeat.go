package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/google/uuid"

	"github.com/tracepact/tracepact/internal/safefile"
	"github.com/tracepact/tracepact/internal/text"
	"github.com/tracepact/tracepact/manifest"
)

// maxRepeats bounds the runs of a set.
const maxRepeats = 10000

// Repeat runs a command n times, one after another, and makes opts.Output a
// set: a folder of the bundles run-01, run-02 and so on. They share a
// correlation id, and a given run id gets each one's number.
//
// It stops after a run that does not pass, whose bundle is then the set's last.
// The set appears by one rename, so it never mixes runs of two captures. before,
// if set, is told of each run as it starts. Only the last result keeps its Check.
func Repeat(ctx context.Context, c Command, opts Options, n int, before func(run int)) (results []*Result, err error) {
	if n < 1 || n > maxRepeats {
		return nil, fmt.Errorf("cannot make a set of %d runs; ask for 1 to %s", n, text.Number(maxRepeats))
	}
	set := opts.Output
	target, err := filepath.Abs(set)
	if err != nil {
		return nil, err
	}
	if resolved, err := filepath.EvalSymlinks(target); err == nil {
		target = resolved
	}
	if err := replaceableSet(target, opts); err != nil {
		return nil, err
	}
	var stage string
	if err = os.MkdirAll(filepath.Dir(target), 0o777); err == nil {
		stage, err = os.MkdirTemp(filepath.Dir(target), "."+text.Clip(filepath.Base(target), 50)+".partial-")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w; choose a folder that you may write to", set, err)
	}

	each := opts
	each.CorrelationID = cmp.Or(opts.CorrelationID, uuid.NewString())
	rewind := rewinder(c.Stdin)
	for i := 1; i <= n; i++ {
		number := fmt.Sprintf("%0*d", max(2, len(strconv.Itoa(n))), i)
		if each.Output = filepath.Join(stage, "run-"+number); opts.RunID != "" {
			each.RunID = opts.RunID + "-" + number
		}
		if before != nil {
			before(i)
		}
		rewind()
		result, err := Run(ctx, c, each)
		if err != nil && i == 1 {
			return nil, errors.Join(err, os.RemoveAll(stage))
		} else if err != nil {
			return nil, fmt.Errorf("run %d: %w; the runs before it are kept in %s", i, err, stage)
		}
		result.Dir = filepath.Join(set, "run-"+number)
		results = append(results, result)
		if result.Manifest.Status != manifest.Passed || i == n {
			break
		}
		result.Check = nil // it holds the whole trace
	}
	if err := publishSet(stage, target, opts); err != nil {
		return nil, fmt.Errorf("%w; these runs are kept in %s", err, stage)
	}
	return results, nil
}

// rewinder gives each run the same input, where that is a file.
func rewinder(stdin io.Reader) func() {
	if file, ok := stdin.(io.Seeker); ok {
		if at, err := file.Seek(0, io.SeekCurrent); err == nil {
			return func() { _, _ = file.Seek(at, io.SeekStart) } // it has just been shown to seek
		}
	}
	return func() {}
}

var runName = regexp.MustCompile(`^run-\d+$`)

// replaceableSet allows a folder that is absent or empty and, with Force, a
// bundle or a set that holds nothing which the runs use.
func replaceableSet(target string, opts Options) error {
	entries, err := os.ReadDir(target)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	ours := err == nil
	for _, entry := range entries {
		ours = ours && runName.MatchString(entry.Name()) && exists(filepath.Join(target, entry.Name(), manifest.FileName))
	}
	if !ours && !exists(filepath.Join(target, manifest.FileName)) {
		return fmt.Errorf("%s: %w and is not a set of runs, so not even --force replaces it; choose another name", opts.Output, fs.ErrExist)
	}
	for _, input := range append([]string{"."}, opts.Inputs...) {
		path, _ := filepath.Abs(input)
		path, _ = filepath.EvalSymlinks(path)
		if rel, err := filepath.Rel(target, path); err == nil && filepath.IsLocal(rel) {
			return fmt.Errorf("%s holds %s, which this run uses; choose another folder for the set", opts.Output, input)
		}
	}
	return safefile.Free(opts.Output, opts.Force || len(entries) == 0)
}

func publishSet(stage, target string, opts Options) error {
	if err := replaceableSet(target, opts); err != nil {
		return err
	}
	old := stage + ".replaced"
	if err := os.Rename(target, old); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(stage, target); err != nil {
		return errors.Join(err, os.Rename(old, target))
	}
	return os.RemoveAll(old)
}
