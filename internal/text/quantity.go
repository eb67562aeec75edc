package text

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
)

// Number writes n with thousands separators.
func Number[N ~int | ~int32 | ~int64](n N) string { return humanize.Comma(int64(n)) }

// Count writes "1 kernel" or "1,447 kernels".
func Count[N ~int | ~int32 | ~int64](n N, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"), strings.HasSuffix(noun, "ch"):
		noun += "es"
	default:
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Bytes writes a size in decimal units, such as "4 MB".
func Bytes(n int64) string {
	return strings.Replace(humanize.Bytes(uint64(max(n, 0))), ".0 ", " ", 1)
}

// Duration writes nanoseconds with about four digits, such as "1.204 s".
func Duration(ns float64) string {
	size := max(ns, -ns)
	switch {
	case size >= 1e12:
		return fmt.Sprintf("%.0f s", ns/1e9)
	case size >= 999.95e6:
		return fmt.Sprintf("%.4g s", ns/1e9)
	case size >= 999.95e3:
		return fmt.Sprintf("%.4g ms", ns/1e6)
	case size >= 999.95:
		return fmt.Sprintf("%.4g µs", ns/1e3)
	}
	return fmt.Sprintf("%.4g ns", ns)
}
