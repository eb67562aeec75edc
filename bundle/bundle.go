// Package bundle is the folder that holds a trace and all that was derived
// from it. A bundle appears by one rename, whole, and is readable by its owner
// only: traces hold environment variables, other processes' too.
package bundle

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tracepact/tracepact/internal/safefile"
	"github.com/tracepact/tracepact/manifest"
)

// The files of a bundle, beside [manifest.FileName].
const (
	ReportFile   = "trace.nsys-rep"
	ExportFile   = "trace.sqlite"
	ContractFile = "contract.toml"
	LedgerFile   = "ledger.json"
	TimingsFile  = "timings.csv"
	StdoutFile   = "stdout.log"
	StderrFile   = "stderr.log"
	// SignatureFile signs the manifest, which therefore cannot list it.
	SignatureFile = "signature.dsse.json"
)

// A Bundle is a sealed folder.
type Bundle struct {
	Dir      string
	Manifest *manifest.Manifest
}

// Open reads a bundle's manifest. It takes the bundle at its word, and checks
// no file against it.
func Open(dir string) (*Bundle, error) {
	m, err := manifest.Load(filepath.Join(dir, manifest.FileName))
	if errors.Is(err, fs.ErrNotExist) && IsJob(dir) {
		return nil, fmt.Errorf("%s is a job, and not one bundle; give its ranks one at a time, such as %s", dir, filepath.Join(dir, RankName(0)))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is not a bundle: %w; name a folder that capture or import wrote", dir, err)
	}
	if err != nil {
		return nil, err
	}
	return &Bundle{dir, m}, nil
}

// Path returns the path of one of the bundle's files.
func (b *Bundle) Path(name string) string { return filepath.Join(b.Dir, name) }

// HashFile returns the SHA-256 of a file in hexadecimal, and its size.
func HashFile(ctx context.Context, path string) (sum string, sizeBytes int64, err error) {
	return hashFile(ctx, path, io.Discard)
}

// hashFile also writes the file's bytes to w.
func hashFile(ctx context.Context, path string, w io.Writer) (sum string, sizeBytes int64, err error) {
	f, err := os.Open(path)
	if err != nil {
		return "", 0, err
	}
	defer f.Close()
	h := sha256.New()
	if sizeBytes, err = safefile.Copy(ctx, io.MultiWriter(h, w), f); err != nil {
		return "", 0, err
	}
	return hex.EncodeToString(h.Sum(nil)), sizeBytes, nil
}
