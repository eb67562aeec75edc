package bundle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"al.essio.dev/pkg/shellescape"

	"github.com/tracepact/tracepact/internal/folder"
	"github.com/tracepact/tracepact/internal/safefile"
	"github.com/tracepact/tracepact/internal/secret"
	"github.com/tracepact/tracepact/manifest"
)

// WriteFixture writes to out the manifest, contract and ledger of the bundle in
// dir. The new manifest declares what was left out. With force, out may be a
// bundle, which is replaced.
func WriteFixture(ctx context.Context, dir, out string, force bool) (*Bundle, error) {
	return derive(ctx, dir, out, force, func(from *Bundle, _ *manifest.Document, d *Draft) error {
		m := from.Manifest
		if m.Fixture == nil {
			m.Fixture = &manifest.Fixture{Omitted: []manifest.Artifact{}}
		}
		for _, a := range m.Artifacts {
			if a.Path != ContractFile && a.Path != LedgerFile {
				m.Fixture.Omitted = append(m.Fixture.Omitted, a)
			} else if err := d.copy(ctx, from, a); err != nil {
				return err
			}
		}
		// A fixture gets committed, and its manifest holds the command line.
		var secrets secret.Set
		if _, listed := m.Artifact(ExportFile); listed {
			if _, err := secrets.Scan(ctx, from.Path(ExportFile)); err != nil {
				return err
			}
		}
		if argv := secrets.Arguments(m.Program.Argv); !slices.Equal(argv, m.Program.Argv) || secrets.In(m.Commands...) != nil {
			setCommand(m, argv)
		}
		return nil
	})
}

// setCommand leaves argv as the only command. Those of nsys go, since their
// flags can set variables.
func setCommand(m *manifest.Manifest, argv []string) {
	if m.Program.Argv, m.Commands = argv, []string{}; len(argv) > 0 {
		m.Commands = []string{shellescape.QuoteCommand(argv)}
	}
}

// derive seals in out what fill makes of the bundle in dir. fill may change
// that bundle's manifest, which becomes the new one's.
func derive(ctx context.Context, dir, out string, force bool, fill func(*Bundle, *manifest.Document, *Draft) error) (_ *Bundle, err error) {
	if folder.Within(out, dir) {
		return nil, fmt.Errorf("%s is inside %s, which must not change; choose another folder", out, dir)
	}
	from, doc, err := openIntact(ctx, dir)
	if err != nil {
		return nil, err
	}
	if KindOf(from.Manifest) == KindCandle {
		return nil, fmt.Errorf("%s is a candle-graph capture, which tracepact only reads; make a bundle of its .nsys-rep with `tracepact import`", dir)
	}
	d, err := Begin(out, force, dir)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, d.Discard()) }()
	if err := fill(from, doc, d); err != nil {
		return nil, err
	}
	return d.Seal(ctx, from.Manifest)
}

// copy copies a file of another bundle, if it still is as listed.
func (d *Draft) copy(ctx context.Context, from *Bundle, a manifest.Artifact) error {
	return d.Write(a.Path, func(w io.Writer) error {
		sum, _, err := safefile.Hash(ctx, from.Path(a.Path), w)
		if err == nil && sum != a.SHA256 {
			err = fmt.Errorf("%s changed while it was read; try again", from.Path(a.Path))
		}
		return err
	})
}
