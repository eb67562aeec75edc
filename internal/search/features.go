package search

import (
	"math/bits"
	"slices"

	"github.com/tracepact/tracepact/internal/spec"
)

// A feature is a whole number for each value of one parameter.
type feature struct {
	param  int
	levels []float32
}

// featuresOf describes a number by its rank, and a whole one also by the power
// of two that divides it: hardware cares for alignment as much as for size.
// Other values have no order, so each is a feature if they are few.
func featuresOf(params []spec.Param) (features []feature) {
	for i, param := range params {
		add := func(level func(at int, value any) int) {
			f := feature{i, make([]float32, len(param.Values))}
			for at, value := range param.Values {
				f.levels[at] = float32(level(at, value))
			}
			if slices.Min(f.levels) < slices.Max(f.levels) {
				features = append(features, f)
			}
		}
		var numbers []float64
		for _, value := range param.Values {
			if n, ok := number(value); ok {
				numbers = append(numbers, n)
			}
		}
		slices.Sort(numbers)
		switch n := len(param.Values); {
		case n > 2 && len(numbers) == n:
			add(func(_ int, value any) int {
				v, _ := number(value)
				rank, _ := slices.BinarySearch(numbers, v)
				return rank
			})
			if slices.ContainsFunc(param.Values, func(value any) bool { whole, _ := value.(int); return whole&(whole-1) != 0 }) {
				add(func(_ int, value any) int {
					whole, _ := value.(int)
					return bits.TrailingZeros(uint(whole)) % bits.UintSize
				})
			}
		case n > 2 && n <= 16:
			for one := range n {
				add(func(at int, _ any) int { return min(at^one, 1) })
			}
		default:
			add(func(at int, _ any) int { return at })
		}
	}
	return features
}

func number(value any) (float64, bool) {
	if whole, ok := value.(int); ok {
		return float64(whole), true
	}
	v, ok := value.(float64)
	return v, ok
}

func (g *Guide) describe(p spec.Point, x []float32) []float32 {
	for _, f := range g.features {
		x = append(x, f.levels[p[f.param]])
	}
	return x
}
