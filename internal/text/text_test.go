package text

import "testing"

func TestWording(t *testing.T) {
	utf16, _ := Decode([]byte("\xff\xfeo\x00k\x00"))
	for _, c := range [][2]string{
		{Terminal("a\x1b[2J\n\u202eé\xff"), `a\x1b[2J\n\u202eé` + "\ufffd"},
		{Cell("=1+1"), "'=1+1"},
		{Cell(" @x"), "' @x"},
		{Cell("a=b"), "a=b"},
		{Clip("ééééé", 3), "éé…"},
		{Count(1447, "operation"), "1,447 operations"},
		{Count(2, "launch"), "2 launches"},
		{Count(1, "process"), "1 process"},
		{Bytes(4_000_000), "4 MB"},
		{Duration(1_204_300_000), "1.204 s"},
		{Duration(999_990), "1 ms"},
		{string(utf16), "ok"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
