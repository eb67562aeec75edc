package bundle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/tracepact/tracepact/internal/safefile"
	"github.com/tracepact/tracepact/internal/text"
	"github.com/tracepact/tracepact/manifest"
)

// A Draft is a bundle being written, in a hidden folder beside its place.
type Draft struct {
	dir, target, name string
	force             bool
	key               *Key
}

// Begin starts a bundle for dir, which must be absent or empty. With force it
// may also be a bundle, which stays as it is until Seal replaces it. No other
// folder is ever replaced, nor one that holds any of the inputs.
func Begin(dir string, force bool, inputs ...string) (*Draft, error) {
	target, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if resolved, err := filepath.EvalSymlinks(target); err == nil {
		target = resolved
	}
	d := &Draft{target: target, name: dir, force: force}
	if _, err := d.occupied(); err != nil {
		return nil, err
	}
	for _, input := range append(inputs, ".") {
		if holds(target, input) {
			return nil, fmt.Errorf("%s holds %s, which this run uses; choose another folder for the bundle", dir, input)
		}
	}
	if err := Spare(dir, inputs...); err != nil {
		return nil, err
	}
	if err = os.MkdirAll(filepath.Dir(target), 0o777); err == nil {
		d.dir, err = os.MkdirTemp(filepath.Dir(target), "."+text.Clip(filepath.Base(target), 50)+".partial-")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write %s: %w; choose a folder that you may write to", dir, err)
	}
	return d, nil
}

// Spare refuses an output inside a bundle that is an input, or holds one. A file
// that its manifest does not list would make that bundle fail its audit.
func Spare(output string, inputs ...string) error {
	for _, dir := range inputs {
		if info, err := os.Stat(dir); err == nil && !info.IsDir() {
			dir = filepath.Dir(dir)
		}
		if _, err := os.Stat(filepath.Join(dir, manifest.FileName)); err == nil && within(output, dir) {
			return fmt.Errorf("%s is inside the bundle %s, which must not change, or it would fail its audit; choose a place outside it", output, dir)
		}
	}
	return nil
}

func holds(dir, path string) bool {
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err == nil {
		path, err = filepath.Rel(dir, path)
	}
	return err == nil && filepath.IsLocal(path)
}

// occupied reports whether there is a bundle to replace.
func (d *Draft) occupied() (bool, error) {
	entries, err := os.ReadDir(d.target)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return false, nil
	}
	if _, err := os.Stat(filepath.Join(d.target, manifest.FileName)); err != nil {
		return false, fmt.Errorf("%s: %w and is not a bundle, so not even --force replaces it; choose another name", d.name, fs.ErrExist)
	}
	return true, safefile.Free(d.name, d.force)
}

// Dir returns the hidden folder.
func (d *Draft) Dir() string { return d.dir }

// Path returns where a file of the bundle is to be written.
func (d *Draft) Path(name string) string { return filepath.Join(d.dir, name) }

// Write writes a file of the bundle, or leaves none.
func (d *Draft) Write(name string, fill func(io.Writer) error) error {
	f, err := os.OpenFile(d.Path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(fill(f), f.Close()); err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return nil
}

// WriteBytes is Write for data that is at hand.
func (d *Draft) WriteBytes(name string, data []byte) error {
	return d.Write(name, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// SignWith makes Seal sign the bundle, unless key is nil.
func (d *Draft) SignWith(key *Key) { d.key = key }

// Discard removes the draft. After Seal it does nothing.
func (d *Draft) Discard() error { return os.RemoveAll(d.dir) }

// Seal lists and hashes every file in m, writes m last, and renames the folder
// into its place. If only that last step fails, the error says where the
// bundle is, and Discard leaves it there.
func (d *Draft) Seal(ctx context.Context, m *manifest.Manifest) (*Bundle, error) {
	entries, err := os.ReadDir(d.dir)
	if err != nil {
		return nil, err
	}
	m.Artifacts = make([]manifest.Artifact, len(entries))
	var g errgroup.Group
	for i, entry := range entries {
		g.Go(func() (err error) {
			a := &m.Artifacts[i]
			a.Path = entry.Name()
			a.SHA256, a.SizeBytes, err = HashFile(ctx, d.Path(a.Path))
			return errors.Join(err, os.Chmod(d.Path(a.Path), 0o600))
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	data, err := m.Marshal()
	if err == nil {
		err = safefile.WriteBytes(d.Path(manifest.FileName), 0o600, false, data)
	}
	if err == nil && d.key != nil {
		err = writeSignature(ctx, d.dir, manifest.Parse(data), d.key, false)
	}
	if err != nil {
		return nil, err
	}
	sealed := d.dir
	d.dir = ""
	if err := d.publish(sealed); err != nil {
		return nil, fmt.Errorf("%w; this run's bundle is kept at %s", err, sealed)
	}
	return &Bundle{d.name, m}, nil
}

func (d *Draft) publish(sealed string) error {
	replace, err := d.occupied()
	if err != nil {
		return err
	}
	old := sealed + ".replaced"
	if replace {
		if err := os.Rename(d.target, old); err != nil {
			return err
		}
	}
	// Unlike os.Rename, this takes the place of an empty folder. It fails on a
	// full one, so of two runs that race for a name, one loses.
	if err := syscall.Rename(sealed, d.target); err != nil {
		if replace {
			err = errors.Join(err, os.Rename(old, d.target))
		}
		return fmt.Errorf("cannot move the bundle to %s: %w", d.name, err)
	}
	return os.RemoveAll(old)
}
