package main

import (
	"os"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// await waits until files exist, such as those that running ranks make.
func await(ts *testscript.TestScript, _ bool, files []string) {
	deadline := time.Now().Add(2 * time.Minute)
	for _, file := range files {
		for _, err := os.Stat(ts.MkAbs(file)); err != nil; _, err = os.Stat(ts.MkAbs(file)) {
			if time.Now().After(deadline) {
				ts.Fatalf("%s did not appear", file)
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
}
