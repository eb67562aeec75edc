package bench

import "github.com/tracepact/tracepact/internal/trial"

// Placement says where trials run. Its zero value is this machine, one at a time.
type Placement struct{}

// executor returns what runs the trials, and how many it can run at once.
func (o *Options) executor() (trial.Executor, int, error) { //nolint:unparam // other executors can fail to start
	return trial.Local{Nsys: o.Nsys}, 1, nil
}
