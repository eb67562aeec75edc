package bundle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tracepact/tracepact/internal/candle"
	"github.com/tracepact/tracepact/internal/folder"
	"github.com/tracepact/tracepact/internal/text"
	"github.com/tracepact/tracepact/manifest"
	"github.com/tracepact/tracepact/schemas"
)

// A Kind says what a bundle is, and so what it can prove.
type Kind string

// The kinds of bundle, beside those of [manifest.Origin].
const (
	KindFixture  Kind = "fixture"
	KindRedacted Kind = "redacted"
	KindCandle   Kind = "candle-graph"
	KindJob      Kind = "job"
	KindUnknown  Kind = "unknown"
)

// KindOf returns what a manifest, which may be nil, says that its bundle is.
func KindOf(m *manifest.Manifest) Kind {
	switch {
	case m == nil:
		return KindUnknown
	case m.Schema == manifest.CandleSchema:
		return KindCandle
	case m.Fixture != nil:
		return KindFixture
	case m.Redaction != nil:
		return KindRedacted
	case m.Origin == "":
		return KindUnknown
	}
	return Kind(m.Origin)
}

// A Validation is what [Validate] found of one manifest.
type Validation struct {
	// Path is the manifest's.
	Path string `json:"path"`
	// OK says that there are no faults, and no differences that stand.
	OK     bool            `json:"ok"`
	Kind   Kind            `json:"kind"`
	Status manifest.Status `json:"status,omitempty"`
	Faults []Fault         `json:"faults"`
	// Notes say what there was no way to check.
	Notes []string `json:"notes"`
	// Against is set by [Validation.Compare].
	Against *Comparison `json:"against,omitempty"`
}

// A Fault is a value of a manifest that is wrong.
type Fault struct {
	schemas.Fault
	// Line is that of the manifest, or 0.
	Line int `json:"line,omitempty"`
}

// Find returns the manifests that paths name: a file itself, and those anywhere
// under a folder. A folder with none is an error, since it would pass unseen.
// Each job gives the path of its job-manifest.json too, even if that is yet to be written.
func Find(paths ...string) (manifests []string, err error) {
	seen := map[string]bool{}
	for _, root := range paths {
		found, err := search(root)
		if err != nil {
			return nil, err
		}
		for _, path := range found {
			if !seen[path] {
				manifests, seen[path] = append(manifests, path), true
			}
		}
	}
	return manifests, nil
}

func search(root string) (found []string, err error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; name a manifest, or a folder that holds some", root, errors.Unwrap(err))
	}
	if !info.IsDir() && filepath.Base(root) == folder.JobFile {
		root = filepath.Dir(root)
	} else if !info.IsDir() {
		return []string{filepath.Clean(root)}, nil
	}
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("cannot search %s: %w; name only folders that you may read", root, err)
		}
		if name != "." && entry.IsDir() && (folder.IsDraft(entry.Name()) || entry.Name() == ".git") {
			return fs.SkipDir
		}
		if dir := filepath.Join(root, name); entry.IsDir() && folder.IsJob(dir) {
			found = append(found, filepath.Join(dir, folder.JobFile))
		}
		if entry.Name() == manifest.FileName {
			found = append(found, filepath.Join(root, name))
		}
		return nil
	})
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("%s holds no %s; name a bundle, or a folder that holds some", root, manifest.FileName)
	}
	return found, err
}

// Validate checks the manifest in a file against its schema and the files that
// it lists, and demands the status passed. It reads no trace. An error means
// that the manifest could not be read at all. Any number may run at once.
func Validate(ctx context.Context, path string) (*Validation, error) {
	doc, err := manifest.Read(path)
	if err != nil {
		return nil, err
	}
	v := &Validation{Path: path, Kind: KindOf(doc.Manifest), Faults: []Fault{}, Notes: []string{}}
	if m := doc.Manifest; m != nil {
		b := &Bundle{filepath.Dir(path), m}
		faults, err := b.Verify(ctx, nil)
		if err != nil {
			return nil, err
		}
		doc.Add(faults...)
		if v.Status = m.Status; v.Kind == KindCandle {
			doc.Add(v.candleLabels(ctx, b)...)
		} else if m.Status != manifest.Passed {
			doc.Add(schemas.Fault{Pointer: "/status", Message: strings.TrimSuffix(fmt.Sprintf("the status is %s, not passed: %s", m.Status, m.Outcome.Message), ": ")})
		} else if code := m.Outcome.Code; code != "" && code != manifest.ContractHolds {
			doc.Add(schemas.Fault{Pointer: "/status", Message: fmt.Sprintf("the status is passed, but the outcome is %s", text.Quote(string(code)))})
		}
		if m.Fixture != nil {
			v.Notes = append(v.Notes, "a fixture, which leaves out "+text.QuoteAll(paths(m.Fixture.Omitted)))
		}
	}
	for _, f := range doc.Faults {
		v.Faults = append(v.Faults, Fault{f, doc.Line(f.Pointer)})
	}
	slices.SortStableFunc(v.Faults, func(a, b Fault) int { return a.Line - b.Line })
	v.OK = len(v.Faults) == 0
	return v, ctx.Err()
}

func (v *Validation) candleLabels(ctx context.Context, b *Bundle) []schemas.Fault {
	m := b.Manifest
	files := candle.ReportFiles(m)
	if len(files) == 0 {
		v.Notes = append(v.Notes, "the labels were not checked: no "+candle.Report+" CSV is listed")
		return nil
	}
	projection, err := candle.ReadProjection(ctx, m, b.File)
	if err != nil {
		return []schemas.Fault{{Pointer: fmt.Sprintf("/artifacts/%d/path", slices.Index(paths(m.Artifacts), files[0])), Message: err.Error()}}
	}
	if len(m.CPUOnlyLabels) > 0 {
		v.Notes = append(v.Notes, "that each CPU-only label occurs once was not checked: only the trace shows it")
	}
	return projection.Faults(m)
}

func paths(artifacts []manifest.Artifact) (names []string) {
	for _, a := range artifacts {
		names = append(names, a.Path)
	}
	return names
}
