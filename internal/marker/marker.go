// Package marker holds the words by which tracepact knows its own doing in a
// trace. Stored traces have them, so they never change.
package marker

import "strings"

// TagPrefix starts the name of each environment variable that carries a tag into a trace.
const TagPrefix = "TRACEPACT_TAG_"

// IsTag reports whether a variable, or its NAME=VALUE pair, carries a tag.
func IsTag(variable string) bool { return strings.HasPrefix(variable, TagPrefix) }

// Expose is the argument that makes this executable a step before the profiled command.
const Expose = "--tracepact-expose"
