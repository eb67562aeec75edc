// Package tune finds the fastest safe configuration of a program.
//
// It chooses only from timings whose traces passed their contract, infers only
// from fresh processes, and says so when it cannot tell candidates apart.
package tune
