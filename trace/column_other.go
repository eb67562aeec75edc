//go:build !linux

package trace

func adviseHuge[T any]([]T) {}
