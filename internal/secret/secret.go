// Package secret finds what looks secret in an export, and writes an export
// without it. Values never leave the package: callers get names.
package secret

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tracepact/tracepact/internal/marker"
)

// Mark stands where something was removed.
const Mark = "[redacted]"

// minSoughtBytes is the length below which a value would be found everywhere by chance.
const minSoughtBytes = 6

var (
	namePattern = regexp.MustCompile(`^-{0,2}[A-Za-z_][A-Za-z0-9_.-]{0,127}$`)
	secretName  = regexp.MustCompile(`SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|(TOKEN|APIKEY|ACCESSKEY|PRIVATEKEY)\d*(_|$)|` +
		`(^|_)(PASS|PAT|AUTH|AUTHORIZATION|BEARER|COOKIE|JWT|DSN|WEBHOOK)(_|$)|._(KEY|PWD)\d*(_|$)|^KEY_`)
	// These hold the place or the kind of a secret, or a language model's token.
	harmlessName  = regexp.MustCompile(`_(FILE|PATH|DIR|DIRECTORY|SOCK|SOCKET|HELPER|TYPE|METHOD|MODE|LENGTH|LIMIT|COUNT)$|(^|_)(PUBLIC_KEY|(EOS|BOS|PAD|UNK)_TOKEN)`)
	harmlessValue = regexp.MustCompile(`(?i)^(|true|false|yes|no|on|off|none|null|=+|\d{1,3})$`)
	secretValue   = regexp.MustCompile(`://[^/\s:@]*:([^/\s@]+)@|-----BEGIN [A-Z ]*PRIVATE KEY|` +
		`\b(?:(?:gh[pousr]_|github_pat_|glpat-|hf_|sk-|xox[abps]-|nvapi-)[\w-]{16,}|A[KS]IA[A-Z0-9]{16}\b|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`)
)

// A Set holds the secrets of a trace.
type Set struct {
	// Also names variables and options that are secret whatever they look like,
	// and Except those that are not.
	Also, Except []string

	names  map[string]bool
	values map[string]string // the name of each
}

// Names returns the variables and options that look secret, in order.
func (s *Set) Names() []string {
	return append([]string{}, slices.Sorted(maps.Keys(s.names))...)
}

// note records a value if it looks secret, and reports whether it does.
func (s *Set) note(name, value string) bool {
	if strings.HasPrefix(value, `"`) && strings.HasSuffix(value, `"`) {
		value = strings.Trim(value, `"`)
	}
	if value == "" || value == Mark || marker.IsTag(name) || slices.Contains(s.Except, name) {
		return false
	}
	word := strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(strings.TrimLeft(name, "-")))
	sought := secretValue.FindStringSubmatch(value)
	switch {
	case slices.Contains(s.Also, name),
		secretName.MatchString(word) && !harmlessName.MatchString(word) && !harmlessValue.MatchString(value):
	case sought == nil:
		return false
	}
	if s.names == nil {
		s.names, s.values = map[string]bool{}, map[string]string{}
	}
	s.names[name] = true
	for _, v := range append(sought, value) {
		if len(v) >= minSoughtBytes {
			s.values[v] = name
		}
	}
	return true
}

func (s *Set) notePair(pair string) bool {
	name, value, ok := strings.Cut(pair, "=")
	return ok && namePattern.MatchString(name) && s.note(name, value)
}

// Arguments records the secrets of a command line, and returns it without them.
func (s *Set) Arguments(argv []string) []string {
	clean := slices.Clone(argv)
	for i := 1; i < len(argv); i++ {
		arg, before := argv[i], argv[i-1]
		switch name, _, _ := strings.Cut(arg, "="); {
		case s.notePair(arg):
			clean[i] = name + "=" + Mark
		case strings.HasPrefix(before, "--") && namePattern.MatchString(before) && !strings.HasPrefix(arg, "--") && s.note(before, arg),
			s.note("(an argument)", arg):
			clean[i] = Mark
		}
	}
	for i, arg := range clean {
		clean[i] = s.Scrub(arg)
	}
	return clean
}

// sought returns the values, longest first, so that none hides in another.
func (s *Set) sought() []string {
	return slices.SortedFunc(maps.Keys(s.values), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
}

// Scrub returns text without the values found so far.
func (s *Set) Scrub(text string) string {
	for _, value := range s.sought() {
		text = strings.ReplaceAll(text, value, Mark)
	}
	return text
}

// In returns the names of the secrets whose values are in any of texts.
func (s *Set) In(texts ...string) (names []string) {
	for value, name := range s.values {
		if slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, value) }) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
