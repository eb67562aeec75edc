package text

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the index of the candidate that a user who wrote s most
// likely meant, or -1. It knows slips of case and separators, typing errors,
// abbreviations (fwd for forward) and texts with something added.
func Nearest(s string, candidates []string) int {
	want := fold(s)
	best, bestScore := -1, 0
	for i, candidate := range candidates {
		score := distance(want, fold(candidate))
		if score >= 0 && (best < 0 || score < bestScore || score == bestScore && candidate < candidates[best]) {
			best, bestScore = i, score
		}
	}
	return best
}

// Suggest ends a message with the nearest candidate or, failing that, advice.
func Suggest(s string, candidates []string, advice string) string {
	if i := Nearest(s, candidates); i >= 0 {
		return "; did you mean " + Quote(candidates[i]) + "?"
	}
	return "; " + advice
}

func fold(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, Clip(s, 200))
}

// distance is negative for texts that are unrelated.
func distance(a, b string) int {
	if len(a) > len(b) {
		a, b = b, a
	}
	extra, allowed := len(b)-len(a), (len(a)+3)/4
	switch {
	case a == "":
		return -1
	case extra <= allowed:
		if edits := levenshtein.ComputeDistance(a, b); edits <= allowed {
			return edits
		}
	}
	switch {
	case len(a) >= 3 && strings.Contains(b, a):
		return 2 + extra
	case len(a) >= 2 && len(b) <= 4*len(a) && a[0] == b[0] && subsequence(a, b):
		return 4 + extra
	}
	return -1
}

func subsequence(short, long string) bool {
	for _, r := range short {
		i := strings.IndexRune(long, r)
		if i < 0 {
			return false
		}
		long = long[i+utf8.RuneLen(r):]
	}
	return true
}
