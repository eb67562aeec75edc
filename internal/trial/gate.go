package trial

import "context"

func (r *Request) gate(context.Context, *Result) error {
	return failf(StageGate, "this build of tracepact has no gate for %s", r.Gate.Source)
}
