package capture

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tracepact/tracepact/bundle"
	"github.com/tracepact/tracepact/contract"
	"github.com/tracepact/tracepact/internal/supervise"
	"github.com/tracepact/tracepact/internal/text"
	"github.com/tracepact/tracepact/manifest"
	"github.com/tracepact/tracepact/nsys"
)

// A run is all that is known of how a command under nsys ended.
type run struct {
	supervise.Result
	flags     nsys.Profile
	timeout   time.Duration
	lastWords string

	interrupted bool
	traced      bool  // nsys wrote its .nsys-rep
	rawStream   bool  // it wrote only a .qdstrm
	unreadable  error // why that trace could not be checked
}

// outcome names the first thing that went wrong. nsys's exit status alone says
// little: it is 0 after a range that never fired.
func (r *run) outcome(check *contract.Result) manifest.Outcome {
	var o manifest.Outcome
	end := func(code manifest.OutcomeCode, format string, args ...any) {
		o = manifest.Outcome{Code: code, Message: fmt.Sprintf(format, args...)}
	}
	trigger := r.flags.Flag("--capture-range")
	neverFired := trigger != "" && trigger != "none" && !r.traced && !r.rawStream
	switch {
	case r.interrupted:
		end(manifest.Interrupted, "the capture was interrupted")
	case r.Stopped:
		end(manifest.TimedOut, "the command timed out after %s and was killed; raise --timeout if it needs longer", r.timeout)
	case r.ExitStatus != 0:
		end(manifest.CommandFailed, "the command failed with %s; see %s%s", describeExit(r.ExitStatus), bundle.StderrFile, r.killedByNsys())
	case neverFired:
		end(manifest.RangeNeverFired, "the capture range never fired, so nsys recorded nothing; %s", r.triggerAdvice(trigger))
	case r.rawStream:
		end(manifest.NoTrace, "this nsys lacks its importer and wrote only %s; the QdstrmImporter of a full nsys of the same version turns that into a trace for `tracepact import`", rawStreamFile)
	case !r.traced:
		end(manifest.NoTrace, "nsys wrote no trace; see %s and %s", bundle.StdoutFile, bundle.StderrFile)
	case check == nil:
		end(manifest.NoTrace, "the trace could not be checked: %v", r.unreadable)
	default:
		o = verdict(check)
	}
	if neverFired && o.Code != manifest.RangeNeverFired {
		o.Notes = append(o.Notes, "the capture range never fired")
	}
	if r.Stopped {
		return o
	}
	o.ExitStatus = &r.ExitStatus
	if left := slices.DeleteFunc(r.Killed, func(name string) bool { return strings.HasPrefix(name, "nsys") }); len(left) > 0 {
		o.Notes = append(o.Notes, fmt.Sprintf("killed %s that outlived the command, such as %s; --wait=all waits for them",
			text.Count(len(left), "process"), text.Quote(left[0])))
	}
	return o
}

func describeExit(status int) string {
	if status > 128 && status <= 128+31 {
		return fmt.Sprintf("exit status %d (signal: %s)", status, syscall.Signal(status-128))
	}
	return fmt.Sprintf("exit status %d", status)
}

func (r *run) killedByNsys() string {
	if r.ExitStatus > 128 && (r.flags.Flag("--duration") != "" || strings.HasSuffix(r.flags.Flag("--capture-range-end"), "shutdown")) {
		return "; nsys kills it when collection ends, unless you pass --kill=none"
	}
	return ""
}

func (r *run) triggerAdvice(trigger string) string {
	if strings.EqualFold(trigger, "nvtx") {
		return fmt.Sprintf("check that the program opens the NVTX range %s, written RANGE@DOMAIN outside the default domain", text.Quote(r.flags.Flag("--nvtx-capture")))
	}
	return "check that the program calls cudaProfilerStart"
}
