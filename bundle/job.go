package bundle

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/tracepact/tracepact/manifest"
)

// JobFile is the name of a job's manifest, beside the bundles of its ranks.
const JobFile = "job-manifest.json"

// RankName returns the name of a rank's bundle in its job's folder.
func RankName(rank int) string { return fmt.Sprintf("rank-%04d", rank) }

var rankName = regexp.MustCompile(`^(?:rank-(\d{4,7})|\.rank-(\d{4,7})\.partial-\d+)$`)

// ParseRankName returns the rank that a folder is named for, or -1. draft says
// that the rank is still being written, or was killed meanwhile.
func ParseRankName(name string) (rank int, draft bool) {
	m := rankName.FindStringSubmatch(name)
	if m == nil {
		return -1, false
	}
	rank, _ = strconv.Atoi(m[1] + m[2]) // at most seven digits
	return rank, m[2] != ""
}

// IsJob reports whether dir is the folder of a job, collected or not.
func IsJob(dir string) bool {
	if _, err := os.Lstat(filepath.Join(dir, manifest.FileName)); err == nil {
		return false
	}
	entries, _ := os.ReadDir(dir) // what cannot be listed is no job
	for _, entry := range entries {
		if rank, _ := ParseRankName(entry.Name()); rank >= 0 || entry.Name() == JobFile {
			return true
		}
	}
	return false
}
