package report_test

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/tracepact/tracepact/internal/report"
)

func TestJUnitCountsCasesAndKeepsText(t *testing.T) {
	var out strings.Builder
	err := report.JUnit(&out, "all", report.Suite{Name: "s", Cases: []report.Case{
		{Name: "<a>&\x00]]>", State: report.CaseFailed, Message: `"why"`, Details: []string{"more"}},
		{Name: "b"}, {Name: "c", State: report.CaseSkipped}, {Name: "d", State: report.CaseErrored},
	}})
	var doc struct {
		Cases []struct {
			Name    string `xml:"name,attr"`
			Failure string `xml:"failure"`
		} `xml:"testsuite>testcase"`
	}
	if err != nil || xml.Unmarshal([]byte(out.String()), &doc) != nil || len(doc.Cases) != 4 {
		t.Fatalf("%v\n%s", err, &out)
	}
	if c := doc.Cases[0]; c.Name != `<a>&\x00]]>` || c.Failure != "\"why\"\nmore" {
		t.Errorf("got %+v", c)
	}
	if strings.Count(out.String(), `tests="4" failures="1" errors="1" skipped="1"`) != 2 {
		t.Errorf("wrong counts:\n%s", &out)
	}
}

func TestMarkdownStaysText(t *testing.T) {
	for _, c := range [][2]string{
		{"gpu_busy_ns -1.5% 3.", "gpu_busy_ns -1.5% 3."},
		{"<img src=x>\n# a", `&lt;img src=x&gt;\\n\# a`},
		{"![a](b) _c_ *d*", `!\[a\](b) \_c\_ \*d\*`},
		{"1. a", `1\. a`},
		{"- a", `\- a`},
		{"no `<b>` here", "no `<b>` here"},
		{"`a|b` `c", "\\`a\\|b\\` \\`c"},
		{"`a``<b>`", "\\`a\\``<b>`"},
		{"@all http://x", "&#8288;@&#8288;all http&#8288;:&#8288;//x"},
	} {
		var out strings.Builder
		report.NewMarkdown(&out).Say("", c[0])
		if out.String() != c[1]+"\n" {
			t.Errorf("%q: got %q, want %q", c[0], &out, c[1])
		}
	}
}

func TestAnnotationsStayOnOneLine(t *testing.T) {
	var out strings.Builder
	err := report.Annotate(&out, report.Annotation{Level: "error", File: "a,b", Line: 3, Title: "x::y", Message: "5%\n::stop"})
	if want := `::error file=a%2Cb,line=3,title=x%3A%3Ay::5%25\n::stop` + "\n"; err != nil || out.String() != want {
		t.Errorf("got %q, %v", &out, err)
	}
}
