package proven

import (
	"strings"
	"testing"

	"github.com/tracepact/tracepact/contract"
)

func TestSamples(t *testing.T) {
	// A letter is an instance on the thread of that name; a capital is one that the
	// contract skipped. Threads from x on are of a second process.
	for name, test := range map[string]struct {
		run, want string
		cold      bool
		warmup    *int
	}{
		"the first warms up":     {run: "aaa", want: ".aa"},
		"unless it was skipped":  {run: "Aaa", want: ".aa"},
		"or is the only one":     {run: "ax", want: "ax"},
		"each worker warms up":   {run: "aabab", want: ".a.ab"},
		"a thread a request":     {run: "abcd", want: ".bcd"},
		"written, after skips":   {run: "Aaaa", want: "...a", warmup: new(2)},
		"written, leaving none":  {run: "a", want: ".", warmup: new(1)},
		"none":                   {run: "aab", want: "aab", warmup: new(0)},
		"cold":                   {run: "abaxx", want: "a..x.", cold: true},
		"cold, where it skipped": {run: "Aaa", want: "...", cold: true, warmup: new(0)},
	} {
		var instances []Instance
		for i, thread := range strings.ToLower(test.run) {
			instances = append(instances, Instance{Timed: rune(test.run[i]) == thread, PID: int64(thread / 'x'), TID: int64(thread), StartNS: int64(i)})
		}
		got := []byte(strings.Repeat(".", len(test.run)))
		for _, i := range Samples(instances, test.cold, test.warmup) {
			got[i.StartNS] = byte(i.TID)
		}
		if string(got) != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}

func FuzzReadTimings(f *testing.F) {
	f.Add("label,status,pid,tid,start_ns,cpu_ns,gpu_span_ns,gpu_busy_ns,gpu_ops\n\"a,b\",timed,1,2,3,4,,,\n")
	f.Fuzz(func(t *testing.T, csv string) {
		rows, ledger := 0, &contract.Ledger{Labels: []contract.LabelResult{{Name: "a,b", Count: 1}}}
		if err := ReadTimings(t.Context(), strings.NewReader(csv), ledger, func(int, Instance) { rows++ }); err == nil && rows != 1 {
			t.Errorf("%d rows were taken for the ledger's one", rows)
		}
		if rows > strings.Count(csv, "\n") {
			t.Errorf("%d rows", rows)
		}
	})
}
