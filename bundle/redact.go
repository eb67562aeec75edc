package bundle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/tracepact/tracepact/internal/eventsum"
	"github.com/tracepact/tracepact/internal/secret"
	"github.com/tracepact/tracepact/internal/text"
	"github.com/tracepact/tracepact/manifest"
	"github.com/tracepact/tracepact/nsys"
)

// Secrets names the variables and options in the bundle's export whose values
// look secret. A bundle with no export has none.
func (b *Bundle) Secrets(ctx context.Context) ([]string, error) {
	var secrets secret.Set
	if _, listed := b.Manifest.Artifact(ExportFile); !listed {
		return nil, nil
	}
	path, err := b.File(ExportFile)
	if err == nil {
		_, err = secrets.Scan(ctx, path)
	}
	return secrets.Names(), err
}

// RedactOptions adjust [Redact]. The zero value serves.
type RedactOptions struct {
	// Force lets the output replace a bundle.
	Force bool
	// KeepArguments keeps those of the command's arguments that do not look secret.
	KeepArguments bool
	// Secret names variables and options that are secret whatever they look
	// like, and NotSecret those that are not.
	Secret, NotSecret []string
	// Key, if set, signs the new bundle.
	Key *Key
	// Progress is that of [nsys.Options].
	Progress func(done, total int64)
}

// Redact writes to out a bundle that can be shared: the contract, ledger and
// timings of the one in dir, and its export with the same events but no
// environments, arguments or output. It refuses if a secret is part of what
// must stay the same, such as the text of a range.
func Redact(ctx context.Context, dir, out string, opts RedactOptions) (*Bundle, error) {
	return derive(ctx, dir, out, opts.Force, func(from *Bundle, doc *manifest.Document, d *Draft) error {
		m := from.Manifest
		export, listed := m.Artifact(ExportFile)
		if !listed {
			return fmt.Errorf("%s has no %s to redact; name a bundle that has its trace", dir, ExportFile)
		}
		r := redactor{Set: secret.Set{Also: opts.Secret, Except: opts.NotSecret}, opts: opts, from: from, to: d}
		if _, err := r.Scan(ctx, from.Path(ExportFile)); err != nil {
			return err
		}
		if err := r.export(ctx, export); err != nil {
			return err
		}
		if m.Redaction == nil {
			m.Redaction = &manifest.Redaction{ManifestSHA256: doc.SHA256, Artifacts: m.Artifacts, Secrets: r.Names()}
		}
		d.SignWith(opts.Key)
		return r.rest(ctx)
	})
}

type redactor struct {
	secret.Set
	opts RedactOptions
	from *Bundle
	to   *Draft
}

// refuse returns an error if a secret is in texts that cannot be changed.
func (r *redactor) refuse(where string, texts ...string) error {
	if names := r.In(texts...); names != nil {
		return fmt.Errorf("%s: the value of %s is in %s, which a redacted bundle must keep; capture again without it, or pass --not-secret %s if it is harmless",
			r.from.Dir, text.QuoteAll(names), where, text.Terminal(names[0]))
	}
	return nil
}

func (r *redactor) export(ctx context.Context, a manifest.Artifact) error {
	read, seed := nsys.Options{Progress: r.opts.Progress}, maphash.MakeSeed()
	t, err := nsys.Source{Path: r.from.Path(a.Path)}.Read(ctx, r.from.Path(a.Path), read)
	if err != nil {
		return err
	}
	argv := r.Arguments(t.Info.Command)
	for i := 1; i < len(argv) && !r.opts.KeepArguments; i++ {
		argv[i] = secret.Mark
	}
	if err := errors.Join(r.refuse("the name of a range or kernel", t.Strings...), r.refuse("the run's ids", slices.Collect(maps.Values(t.Info.Tags))...)); err != nil {
		return err
	}
	setCommand(r.from.Manifest, argv)
	var pids []int64
	for _, p := range t.Processes {
		pids = append(pids, p.PID)
	}
	before, out := eventsum.Of(seed, t), r.to.Path(ExportFile)
	scratch := out + ".unscrubbed"
	if err := r.to.copy(ctx, r.from, a); err != nil {
		return err
	}
	if err = os.Rename(out, scratch); err == nil {
		err = errors.Join(r.Rewrite(ctx, scratch, out, argv, pids), os.Remove(scratch))
	}
	if err == nil {
		t, err = nsys.Open(ctx, out, read)
	}
	if err != nil {
		return fmt.Errorf("cannot scrub %s: %w", r.from.Path(a.Path), err)
	}
	if found := eventsum.Of(seed, t).Differences(before, "the scrubbed export", "the original"); found != nil {
		return fmt.Errorf("%s: %s, which is a bug in tracepact", r.from.Dir, strings.Join(found, "; "))
	}
	return nil
}

// rest copies what was derived from the export, and scrubs the manifest.
func (r *redactor) rest(ctx context.Context) error {
	m := r.from.Manifest
	for _, name := range []string{ContractFile, LedgerFile, TimingsFile} {
		a, listed := m.Artifact(name)
		if !listed {
			continue
		}
		if err := r.to.copy(ctx, r.from, a); err != nil {
			return err
		}
		if name == TimingsFile {
			continue // numbers, and the names of the contract
		}
		data, err := text.ReadFile(r.to.Path(name), maxReadBytes)
		if err := errors.Join(err, r.refuse(name, string(data))); err != nil {
			return err
		}
	}
	m.Outcome.Message = r.Scrub(m.Outcome.Message)
	for i, note := range m.Outcome.Notes {
		m.Outcome.Notes[i] = r.Scrub(note)
	}
	data, err := json.Marshal(m)
	return errors.Join(err, r.refuse("the manifest", string(data)))
}
