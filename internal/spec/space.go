package spec

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/tracepact/tracepact/internal/text"
)

// A Param is a parameter and its values: ints, float64s, strings or bools.
type Param struct {
	Name   string
	Values []any
}

// A Point picks, for each parameter, the position of a value.
type Point []int

// A Space is the product of some parameters, less what constraints rule out.
// It is never held in memory, and is for one goroutine.
type Space struct {
	Params []Param
	// checks[d] holds the constraints to test once d parameters are set, so
	// that a walk leaves whole subtrees out.
	checks [][]*Formula
	env    map[string]any
}

// NewSpace returns the product of params. With none it has one, empty, point.
func NewSpace(params []Param) *Space {
	return &Space{Params: params, checks: make([][]*Formula, len(params)+1), env: map[string]any{}}
}

func (s *Space) constrain(f *Formula) {
	depth := 0
	if len(f.uses) > 0 {
		depth = slices.Max(f.uses) + 1
	}
	s.checks[depth] = append(s.checks[depth], f)
}

// Names returns the names of the parameters.
func (s *Space) Names() (names []string) {
	for _, param := range s.Params {
		names = append(names, param.Name)
	}
	return names
}

// Size returns the number of points before constraints.
func (s *Space) Size() float64 {
	size := 1.0
	for _, param := range s.Params {
		size *= float64(len(param.Values))
	}
	return size
}

func (s *Space) holdsAt(depth int, p Point) (bool, error) {
	for _, f := range s.checks[depth] {
		if value, err := f.eval(s, p, s.env); err != nil || value != true {
			return false, err
		}
	}
	return true, nil
}

// Allows reports whether p meets the constraints.
func (s *Space) Allows(p Point) (bool, error) {
	for depth := range s.checks {
		if ok, err := s.holdsAt(depth, p); !ok {
			return false, err
		}
	}
	return true, nil
}

// walk visits the allowed points until visit returns false or it has taken so
// many steps, and reports whether it saw them all. order gives the position of
// the value to try i-th, of n.
func (s *Space) walk(steps int, order func(n int) func(i int) int, visit func(Point) bool) (whole bool, err error) {
	p := make(Point, len(s.Params))
	var descend func(depth int) bool
	descend = func(depth int) bool {
		var ok bool
		if steps--; steps < 0 {
			return false
		}
		if ok, err = s.holdsAt(depth, p); !ok {
			return err == nil
		}
		if depth == len(p) {
			return visit(slices.Clone(p))
		}
		n := len(s.Params[depth].Values)
		pick := order(n)
		for i := range n {
			if p[depth] = pick(i); !descend(depth + 1) {
				return false
			}
		}
		return true
	}
	whole = descend(0)
	return whole, err
}

// List returns the allowed points in order, the last parameter changing
// fastest. It stops, and whole is false, if there are more than limit or if
// some millions of steps did not find them all.
func (s *Space) List(limit int) (points []Point, whole bool, err error) {
	inOrder := func(i int) int { return i }
	whole, err = s.walk(4_000_000, func(int) func(int) int { return inOrder }, func(p Point) bool {
		if len(points) == limit {
			return false
		}
		points = append(points, p)
		return true
	})
	return points, whole, err
}

// Sample returns a random allowed point, or nil if a bounded try found none.
func (s *Space) Sample(rng *rand.Rand) (found Point, err error) {
	// Plain draws are uniform. Where constraints leave too little for them to
	// hit, a walk from a random start backtracks to an allowed point.
	p := make(Point, len(s.Params))
	for range 8 {
		for i, param := range s.Params {
			p[i] = rng.IntN(len(param.Values))
		}
		if ok, err := s.Allows(p); ok || err != nil {
			return p, err
		}
	}
	steps := 200
	for _, param := range s.Params {
		steps += 2 * len(param.Values)
	}
	_, err = s.walk(steps, func(n int) func(int) int {
		start := rng.IntN(n)
		return func(i int) int { return (start + i) % n }
	}, func(p Point) bool {
		found = p
		return false
	})
	return found, err
}

// Format writes a value as commands get it. A float keeps its point, so that it
// stays one in C.
func Format(value any) string {
	s := fmt.Sprint(value)
	if _, ok := value.(float64); ok && !strings.ContainsAny(s, ".e") {
		s += ".0"
	}
	return s
}

// Value returns the value of parameter i at p, as commands get it.
func (s *Space) Value(p Point, i int) string { return Format(s.Params[i].Values[p[i]]) }

func (s *Space) pair(p Point, i int) string {
	value := s.Value(p, i)
	if strings.ContainsAny(value, ` "`) || text.Terminal(value) != value {
		value = strconv.Quote(value)
	}
	return s.Params[i].Name + "=" + value
}

// Config writes p as name=value pairs joined by spaces. A value with a space, a
// quote or a control character is quoted as in Go.
func (s *Space) Config(p Point) string {
	pairs := make([]string, len(p))
	for i := range p {
		pairs[i] = s.pair(p, i)
	}
	return strings.Join(pairs, " ")
}

// ID names p by its values alone, so that it survives edits of the spec. It is
// safe as a file name.
func (s *Space) ID(p Point) string {
	sum := sha256.Sum256([]byte(s.Config(p)))
	return fmt.Sprintf("c%x", sum[:6])
}
