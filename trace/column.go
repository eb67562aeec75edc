package trace

// NewColumn returns a column of n zeros. A large one is put on huge pages where
// the system allows: first touching small ones takes a third of the time of a check.
func NewColumn[T ~bool | ~uint8 | ~int32 | ~int64 | ~uint64](n int) []T {
	column := make([]T, n)
	adviseHuge(column)
	return column
}

// filled returns a column of n times v.
func filled(n int, v int32) []int32 {
	column := NewColumn[int32](n)
	for i := range column {
		column[i] = v
	}
	return column
}
