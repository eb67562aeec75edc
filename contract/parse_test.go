package contract_test

import (
	"strings"
	"testing"

	"github.com/tracepact/tracepact/contract"
)

var badContracts = []struct{ contract, want string }{
	{``, "c.toml: the contract is empty"},
	{`strict=true`, "the contract is empty"},
	{`|name='a';on='cpu';cuont=1`, "c.toml:5: unknown key `cuont`; did you mean `count`?"},
	{`|name='a';on='cpu';strict=true`, "c.toml:5: unknown key `strict` here"},
	{`|name='a';on='gpu';kernels={mn=1}`, "c.toml:5: unknown key `mn`"},
	{`|name='a'`, "c.toml:2: `a` does not say where it runs"},
	{`|on='cpu'`, "has no name"},
	{`|name='a';on='tpu'`, "c.toml:4: on is `tpu`"},
	{`|name='a';on='cpu';count='2'`, "c.toml:5: this value is a TOML string; write a whole number"},
	{`|name='a';on='cpu';count=-1`, "c.toml:5: count is -1"},
	{`|name='a';on='cpu';count=1;max=2`, "c.toml:5: count is exact"},
	{`|name='a';on='cpu';min=3;max=2`, "c.toml:5: min (3) is above max (2)"},
	{`|name='a';on='gpu';[label.syncs];min=3;max=2`, "c.toml:6: syncs.min (3) is above"},
	{`|name='a';on='cpu';match='('`, "c.toml:5: match:"},
	{`|name='a';on='cpu';match="\d"`, "single quotes"},
	{`|name='a';on='cpu';kernels={min=1}`, "must launch kernels"},
	{`|name='a';on='cpu';min_projected=1`, "no instance may be projected"},
	{`|name='a';on='gpu';count=2;min_projected=3`, "more than its count"},
	{`|name='a';on='cpu';count=2;skip_first=2`, "none would be checked"},
	{`|name='a';on='cpu'|name='a';on='cpu'`, "c.toml:6: `a` is the name of the label at line 2"},
	{`|name='step';on='cpu'|name='b';on='cpu';within='stp'`, "did you mean `step`?"},
	{`|name='a';on='cpu';within='b'|name='b';on='cpu';within='a'`, "within itself"},
	{`|name='a';on='cpu'|name='b';on='gpu';within='a'`, "launches GPU work within `a`"},
	{`|name='a';match='x';on='cpu'|name='b';match='x';on='cpu';count=2`, "match the same ranges"},
	{`|name='a';on='cpu';count=1;Count=2`, "in another letter case"},
	{`|name='a';on='cpu';[[Label]];name='b';on='cpu'`, "spell them alike"},
	{`x=` + strings.Repeat("[", 1<<20), "c.toml"},
}

func TestBadContractsNameTheirFault(t *testing.T) {
	for _, c := range badContracts {
		if _, err := contract.Parse("c.toml", toml(c.contract)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.80s: got %v, want %q", c.contract, err, c.want)
		}
	}
}

func TestContractsAsPeopleSaveThem(t *testing.T) {
	const clean = "[[label]]\nname = 'a'\non = 'gpu'\n"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00"
	for _, variant := range []string{"\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n\r\n"), utf16, "[[Label]]\nName='a'\nON='GPU'"} {
		c, err := contract.Parse("c.toml", []byte(variant))
		if err != nil || c.Labels()[0] != (contract.Label{Name: "a", On: contract.GPU, Line: 2 + strings.Count(variant, "]\r\n\r\n")}) {
			t.Errorf("%q: %v", variant, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range badContracts[:len(badContracts)-1] {
		f.Add(toml(c.contract))
	}
	f.Add([]byte("\x00"))
	f.Add([]byte("run = []"))
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := contract.Parse("c.toml", data)
		if err != nil && !strings.HasPrefix(err.Error(), "c.toml:") || err == nil && len(c.Labels()) == 0 {
			t.Errorf("got %v", err)
		}
	})
}
