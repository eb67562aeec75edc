module example.com/checktrace

go 1.26

require github.com/tracepact/tracepact v0.0.0

// Leave this out to use a published version.
replace github.com/tracepact/tracepact => ../..
