package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tracepact/tracepact/manifest"
)

// Of drafts that race for a name, one is published and no finished one is lost.
func TestRaceForOneName(t *testing.T) {
	for range 200 {
		parent := t.TempDir()
		var drafts []*Draft
		for rank := range 4 {
			d, err := Begin(Job, filepath.Join(parent, "job"), false)
			if err != nil {
				t.Fatal(err)
			}
			if err := os.Mkdir(filepath.Join(d.Dir, RankName(rank)), 0o700); err != nil {
				t.Fatal(err)
			}
			drafts = append(drafts, d)
		}
		var published atomic.Int32
		var wg sync.WaitGroup
		for _, d := range drafts {
			wg.Go(func() {
				if errors.Join(d.Publish(), d.Discard()) == nil {
					published.Add(1)
				}
			})
		}
		wg.Wait()
		if kept, _ := filepath.Glob(filepath.Join(parent, "*", "rank-*")); published.Load() != 1 || len(kept) != len(drafts) {
			t.Fatalf("%d were published, and these are left: %v", published.Load(), kept)
		}
	}
}

func TestWhatForceReplaces(t *testing.T) {
	for entry, want := range map[string]bool{RankName(3): true, JobFile: true, manifest.FileName: true, "thesis.tex": false} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, entry), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Begin(Job, dir, false); !errors.Is(err, fs.ErrExist) {
			t.Errorf("with no force, a folder with %s gives %v", entry, err)
		}
		if _, err := Begin(Job, dir, true, filepath.Join(dir, entry)); err == nil {
			t.Errorf("a folder with the input %s would be replaced", entry)
		}
		if _, err := Begin(Job, dir, true); (err == nil) != want {
			t.Errorf("with force, a folder with %s gives %v", entry, err)
		}
	}
}
