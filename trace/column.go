package trace

// NewColumn returns a column of n zeros. A large one is put on huge pages where
// the system allows: first touching small ones takes a third of the time of a check.
func NewColumn[T ~bool | ~uint8 | ~int32 | ~int64 | ~uint64](n int) []T {
	column := make([]T, n)
	adviseHuge(column)
	return column
}

// nones returns a column of n indexes that point at nothing.
func nones(n int) []int32 {
	column := NewColumn[int32](n)
	for i := range column {
		column[i] = -1
	}
	return column
}
