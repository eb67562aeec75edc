package audit

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/tracepact/tracepact/bundle"
	"github.com/tracepact/tracepact/contract"
	"github.com/tracepact/tracepact/internal/text"
)

// checkTimings streams both sides. Bytes are compared first, which is quick;
// cells only if those differ, to name the place and to allow for a release that
// writes more columns.
func (a *auditor) checkTimings(ctx context.Context, result *contract.Result) Check {
	path, err := a.file(bundle.TimingsFile)
	if err != nil {
		return notChecked("%v", err)
	}
	f, err := os.Open(path)
	if err != nil {
		return notChecked("%v", err)
	}
	defer f.Close()
	rows := 0
	for _, l := range result.Ledger.Labels {
		rows += l.Count
	}
	c := passed("the %s of %s are what the export and the contract give", text.Count(rows, "row"), bundle.TimingsFile)
	if rows == 1 {
		c = passed("the row of %s is what the export and the contract give", bundle.TimingsFile)
	}
	if result.WriteTimings(ctx, &sameAs{r: f}) == nil {
		if _, err := f.Read(make([]byte, 1)); errors.Is(err, io.EOF) {
			return c
		}
	}
	if _, err := f.Seek(0, io.SeekStart); err != nil {
		return notChecked("%v", err)
	}
	computed, w := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		w.CloseWithError(result.WriteTimings(ctx, w))
	}()
	faults := compareTimings(csv.NewReader(f), csv.NewReader(computed))
	computed.CloseWithError(io.EOF)
	<-done
	return c.unless(faults)
}

// sameAs is a writer that fails once it is given other bytes than r has next.
type sameAs struct {
	r   io.Reader
	buf []byte
}

func (s *sameAs) Write(p []byte) (int, error) {
	s.buf = slices.Grow(s.buf[:0], len(p))[:len(p)]
	if _, err := io.ReadFull(s.r, s.buf); err != nil || !bytes.Equal(s.buf, p) {
		return 0, errors.New("the bytes differ")
	}
	return len(p), nil
}

func compareTimings(stored, computed *csv.Reader) (faults []string) {
	fault := func(format string, args ...any) []string {
		faults = append(faults, bundle.TimingsFile+" "+fmt.Sprintf(format, args...))
		return faults
	}
	titles, storedErr := stored.Read()
	columns, err := computed.Read()
	if err := errors.Join(storedErr, err); err != nil {
		return fault("has no header: %v", err)
	}
	at := make([]int, len(columns))
	for i, column := range columns {
		if at[i] = slices.Index(titles, column); at[i] < 0 || slices.Contains(titles[at[i]+1:], column) {
			return fault("must have the column %s once", column)
		}
	}
	stored.ReuseRecord, computed.ReuseRecord = true, true
	for len(faults) <= maxDetails {
		got, storedErr := stored.Read()
		want, err := computed.Read()
		switch {
		case storedErr != nil && !errors.Is(storedErr, io.EOF):
			return fault("cannot be read: %v", storedErr)
		case storedErr != nil && err != nil:
			return faults
		case storedErr != nil:
			return fault("ends before instance %s of %s, which the export has", want[1], text.Quote(want[0]))
		}
		line, _ := stored.FieldPos(0)
		switch {
		case err != nil:
			return fault("line %d has a row that the export does not give", line)
		case got[at[0]] != want[0] || got[at[1]] != want[1]:
			return fault("line %d has instance %s of %s, where the export gives instance %s of %s", line, text.Clip(got[at[1]], 20), text.Quote(got[at[0]]), want[1], text.Quote(want[0]))
		}
		for i, column := range columns {
			if got[at[i]] != want[i] {
				fault("line %d (%s, instance %s) has %s %s; the export gives %s", line, text.Quote(want[0]), want[1], column, text.Quote(got[at[i]]), text.Quote(want[i]))
			}
		}
	}
	return faults[:maxDetails+1]
}
