package contract

import (
	"regexp"
	"slices"
)

// matches reports whether the limit's pattern matches a name in any spelling
// that NVIDIA's tools show. Were it tried on one alone, `max = 0` would pass on
// a name that the user copied from another.
func (lim *limit) matches(name string) bool {
	return slices.ContainsFunc(lim.spellings(name), lim.pattern.MatchString)
}

func kernelSpellings(name string) []string { return []string{name} }

// syncSpellings adds the name without its version, as in cudaStreamSynchronize_v3020,
// and as the program's source has it, without the _ptsz of a per-thread stream too.
func syncSpellings(name string) []string {
	return []string{name, apiVersion.ReplaceAllString(name, ""), apiSuffix.ReplaceAllString(name, "")}
}

// copySpellings adds HtoD and the like, which older versions of nsys and other profilers write.
func copySpellings(name string) []string {
	return []string{name, copyDirection.ReplaceAllString(name, "${1}to$2")}
}

var (
	apiVersion    = regexp.MustCompile(`_v\d+$`)
	apiSuffix     = regexp.MustCompile(`_.*`)
	copyDirection = regexp.MustCompile(`([A-Z])[a-z]+-to-([A-Z])[a-z]+`)
)
