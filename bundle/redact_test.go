package bundle_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tracepact/tracepact/audit"
	"github.com/tracepact/tracepact/bundle"
	"github.com/tracepact/tracepact/capture"
	"github.com/tracepact/tracepact/contract"
	"github.com/tracepact/tracepact/internal/jsonfile"
	"github.com/tracepact/tracepact/internal/testenv"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// isolated captures the test program where it sees only the given variables.
func isolated(t *testing.T, script string, env ...string) *bundle.Bundle {
	testenv.Namespaces(t)
	// The program runs as a child, since nsys records those elsewhere.
	argv := append([]string{"/bin/sh", "-c", `CHILD_PASSWORD="$OPAQUE-child" "$@"; true`, "sh", testenv.App(t)}, strings.Fields(script)...)
	return must(capture.Run(t.Context(), capture.Command{Argv: argv, Isolate: true, Env: env}, capture.Options{
		Contract: must(contract.Parse("c.toml", []byte("[[label]]\nname='work'\non='cpu'"))), Output: filepath.Join(t.TempDir(), "bundle"),
	})).Bundle
}

func TestRedactLeavesNoPlantedValue(t *testing.T) {
	t.Parallel()
	b := isolated(t, "ranges work 1 getenv API_TOKEN say planted-positional say --password=planted-option",
		"API_TOKEN=planted-token", "OPAQUE=planted-opaque", "DB=mysql://u:planted-url@h")
	names := must(b.Secrets(t.Context()))
	for _, name := range []string{"API_TOKEN", "DB", "--password"} {
		if !slices.Contains(names, name) {
			t.Errorf("%s is not among %v", name, names)
		}
	}
	receipt := must(audit.Run(t.Context(), b.Dir, audit.Options{ForbidSecrets: true, SkipExport: true}))
	if data := must(jsonfile.Marshal("audit", receipt)); receipt.OK || bytes.Contains(data, []byte("planted")) {
		t.Errorf("the receipt passes, or holds a value:\n%s", data)
	}

	holds := func(dir, value string) bool {
		return slices.ContainsFunc(must(os.ReadDir(dir)), func(entry os.DirEntry) bool {
			return bytes.Contains(must(os.ReadFile(filepath.Join(dir, entry.Name()))), []byte(value))
		})
	}
	for _, keep := range []bool{false, true} {
		out := must(bundle.Redact(t.Context(), b.Dir, filepath.Join(t.TempDir(), "out"), bundle.RedactOptions{KeepArguments: keep})).Dir
		for _, kind := range []string{"token", "opaque", "url", "option", "positional"} {
			if value := "planted-" + kind; !holds(b.Dir, value) || holds(out, value) != (keep && kind == "positional") {
				t.Errorf("keeping arguments %t: %s was there %t, and is left %t", keep, value, holds(b.Dir, value), holds(out, value))
			}
		}
		r := must(audit.Run(t.Context(), out, audit.Options{}))
		if !r.OK || r.Kind != bundle.KindRedacted || r.Binding != audit.Bound || len(r.Secrets) > 0 {
			t.Errorf("keeping arguments %t: %+v", keep, r)
		}
	}
	if out := must(bundle.WriteFixture(t.Context(), b.Dir, filepath.Join(t.TempDir(), "out"), false)).Dir; holds(out, "planted-option") {
		t.Error("the fixture holds the password")
	}
}

func TestRedactRefusesASecretThatIsARange(t *testing.T) {
	t.Parallel()
	b, out := isolated(t, "ranges work 1 push using-planted pop", "API_TOKEN=planted"), filepath.Join(t.TempDir(), "out")
	_, err := bundle.Redact(t.Context(), b.Dir, out, bundle.RedactOptions{})
	if err == nil || !strings.Contains(err.Error(), "--not-secret API_TOKEN") || strings.Contains(err.Error(), "planted") {
		t.Errorf("got %v", err)
	}
	if left := must(os.ReadDir(filepath.Dir(out))); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
	must(bundle.Redact(t.Context(), b.Dir, out, bundle.RedactOptions{NotSecret: []string{"API_TOKEN"}}))
}
