package capture

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tracepact/tracepact/internal/safefile"
	"github.com/tracepact/tracepact/internal/text"
	"github.com/tracepact/tracepact/manifest"
)

// A folder is several bundles that appear together, by one rename.
type folder struct {
	stage, target string
	opts          Options
	kind          string
	// holds reports whether a folder of this kind may have an entry of that name.
	holds func(name string) bool
}

func beginFolder(opts Options, kind string, holds func(name string) bool) (*folder, error) {
	target, err := filepath.Abs(opts.Output)
	if err != nil {
		return nil, err
	}
	if resolved, err := filepath.EvalSymlinks(target); err == nil {
		target = resolved
	}
	f := &folder{target: target, opts: opts, kind: kind, holds: holds}
	if err := f.replaceable(); err != nil {
		return nil, err
	}
	if err = os.MkdirAll(filepath.Dir(target), 0o777); err == nil {
		f.stage, err = os.MkdirTemp(filepath.Dir(target), "."+text.Clip(filepath.Base(target), 50)+".partial-")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w; choose a folder that you may write to", opts.Output, err)
	}
	return f, nil
}

// replaceable allows a target that is absent or empty and, with Force, a bundle
// or a folder of this kind that holds none of the inputs.
func (f *folder) replaceable() error {
	entries, err := os.ReadDir(f.target)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	ours := err == nil
	for _, entry := range entries {
		ours = ours && f.holds(entry.Name())
	}
	if !ours && !exists(filepath.Join(f.target, manifest.FileName)) {
		return fmt.Errorf("%s: %w and is not a %s, so not even --force replaces it; choose another name", f.opts.Output, fs.ErrExist, f.kind)
	}
	for _, input := range append([]string{"."}, f.opts.Inputs...) {
		path, _ := filepath.Abs(input)
		path, _ = filepath.EvalSymlinks(path)
		if rel, err := filepath.Rel(f.target, path); err == nil && filepath.IsLocal(rel) {
			return fmt.Errorf("%s holds %s, which this run uses; choose another folder for the %s", f.opts.Output, input, f.kind)
		}
	}
	return safefile.Free(f.opts.Output, f.opts.Force || len(entries) == 0)
}

func (f *folder) move(from, to string) error {
	return os.Rename(filepath.Join(f.stage, from), filepath.Join(f.stage, to))
}

// discard does nothing after publish.
func (f *folder) discard() error { return os.RemoveAll(f.stage) }

func (f *folder) publish() error {
	if err := f.replaceable(); err != nil {
		return err
	}
	old := f.stage + ".replaced"
	if err := os.Rename(f.target, old); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(f.stage, f.target); err != nil {
		return errors.Join(err, os.Rename(old, f.target))
	}
	return os.RemoveAll(old)
}
