package text

import "strings"

// QuoteAll quotes the first dozen names, and counts the rest.
func QuoteAll(names []string) string {
	const most = 12
	if len(names) == 0 {
		return "none"
	}
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, Quote(name))
	}
	if len(names) > most {
		return strings.Join(quoted, ", ") + " and " + Number(len(names)-most) + " more"
	}
	return strings.Join(quoted, ", ")
}
