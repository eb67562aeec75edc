// Package search picks which points of a space to measure when there is no time
// for all: some at random, and then those that a model of the timings so far
// has hopes of, mixed with the neighbours of the best.
//
// The same seed and the same timings give the same points.
package search

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tracepact/tracepact/internal/spec"
)

const (
	// randomStart points are tried before the model is trusted.
	randomStart = 20
	// Each step scores so many random points, the hopefuls that the last step
	// passed over, and the untried neighbours of the leaders.
	drawn    = 150
	hopefuls = 100
	leaders  = 3
	// maxFitted bounds the cost of a step. The best half are always among them.
	maxFitted = 600
	// maxNeighbours bounds the values that are tried for one parameter.
	maxNeighbours = 64
)

// A Space is the points that may be tried.
type Space interface {
	Allows(spec.Point) (bool, error)
	// Sample returns a random point, or nil if it found none this time.
	Sample(*rand.Rand) (spec.Point, error)
}

// A List is a space whose points are all known. Unlike a sampled space it can
// be searched to its last point.
type List struct {
	points []spec.Point
	index  map[string]int
}

// NewList returns the space of some distinct points.
func NewList(points []spec.Point) *List {
	l := &List{points, make(map[string]int, len(points))}
	for i, p := range points {
		l.index[key(p)] = i
	}
	return l
}

// Index returns the position of p in the list.
func (l *List) Index(p spec.Point) (int, bool) {
	i, ok := l.index[key(p)]
	return i, ok
}

// Allows implements [Space].
func (l *List) Allows(p spec.Point) (bool, error) {
	_, ok := l.Index(p)
	return ok, nil
}

// Sample implements [Space].
func (l *List) Sample(rng *rand.Rand) (spec.Point, error) {
	return l.points[rng.IntN(len(l.points))], nil
}

func key(p spec.Point) string {
	b := make([]byte, 0, 64)
	for _, at := range p {
		b = binary.AppendUvarint(b, uint64(at))
	}
	return string(b)
}

// A Guide proposes points, and learns from their timings.
type Guide struct {
	params   []spec.Param
	space    Space
	features []feature
	rng      *rand.Rand
	forest   forest

	proposed map[string]bool
	passed   []spec.Point
	// seen is in order of time, the failures last.
	seen []observation
}

type observation struct {
	point spec.Point
	x     []float32
	time  float64
}

// New returns a guide over a space of params.
func New(params []spec.Param, space Space, seed uint64) *Guide {
	return &Guide{params: params, space: space, features: featuresOf(params), rng: rand.New(rand.NewPCG(seed, 0)), proposed: map[string]bool{}}
}

// Tell records the time of a point, in any unit. That of a point that cannot
// win is infinite.
func (g *Guide) Tell(p spec.Point, time float64) {
	at, _ := slices.BinarySearchFunc(g.seen, time, func(o observation, t float64) int { return cmp.Or(cmp.Compare(o.time, t), -1) })
	g.seen = slices.Insert(g.seen, at, observation{p, g.describe(p, nil), time})
}

// Next returns up to n points that it has not proposed before, and none when it
// can find no more. Until something has been timed they are random.
func (g *Guide) Next(n int) ([]spec.Point, error) {
	guided := len(g.seen) >= randomStart && !math.IsInf(g.seen[0].time, 1)
	count := n
	if guided {
		count = max(n, drawn)
	}
	far, err := g.draw(count)
	if err != nil {
		return nil, err
	}
	var near []spec.Point
	if guided {
		g.fit()
		// The first leader that has untried neighbours is climbed from.
		for i, found := 0, 0; i < min(len(g.seen), 10*leaders) && found < leaders; i++ {
			around, err := g.neighbours(g.seen[i].point)
			if err != nil {
				return nil, err
			}
			if found += min(len(around), 1); near == nil {
				near = around
			} else {
				far = append(far, around...)
			}
		}
		// The neighbours of the first hopeful let the search climb the model too.
		if len(g.passed) > 0 {
			around, err := g.neighbours(g.passed[0])
			if err != nil {
				return nil, err
			}
			far = slices.Concat(far, g.passed, around)
		}
		near, far = g.byHope(near), g.byHope(far)
	}
	var points []spec.Point
	for len(points) < n && len(near)+len(far) > 0 {
		from := &far
		if len(far) == 0 || len(near) > 0 && len(g.proposed)%2 == 0 {
			from = &near
		}
		if p := (*from)[0]; !g.proposed[key(p)] {
			g.proposed[key(p)], points = true, append(points, p)
		}
		*from = (*from)[1:]
	}
	g.passed = far[:min(len(far), hopefuls)]
	return points, nil
}

// draw returns up to n distinct random points that have not been proposed.
func (g *Guide) draw(n int) (points []spec.Point, err error) {
	taken := make(map[string]bool, n)
	take := func(p spec.Point) bool {
		k := key(p)
		fresh := !g.proposed[k] && !taken[k]
		if fresh {
			taken[k], points = true, append(points, p)
		}
		return fresh
	}
	for misses := 0; len(points) < n && misses < 200; {
		p, err := g.space.Sample(g.rng)
		if err != nil {
			return nil, err
		}
		if p == nil || !take(p) {
			misses++
		}
	}
	if list, ok := g.space.(*List); ok && len(points) < n {
		for _, i := range g.rng.Perm(len(list.points)) {
			if take(list.points[i]); len(points) == n {
				break
			}
		}
	}
	return points, nil
}

// neighbours returns the untried points that differ from p in one parameter.
func (g *Guide) neighbours(p spec.Point) (points []spec.Point, err error) {
	for i, param := range g.params {
		n := len(param.Values)
		for step := range min(n, maxNeighbours) {
			q := slices.Clone(p)
			if q[i] = step; n > maxNeighbours {
				// Near values are likelier than far ones, at every scale.
				reach := int(math.Pow(float64(n), g.rng.Float64()))
				q[i] = min(max(p[i]+reach*(step%2*2-1), 0), n-1)
			}
			if g.proposed[key(q)] {
				continue
			}
			if ok, err := g.space.Allows(q); err != nil {
				return nil, err
			} else if ok {
				points = append(points, q)
			}
		}
	}
	return points, nil
}

// fit models the logarithm of rank. That spends the model on telling the good
// points apart, and gives a failure a place without giving it a time.
func (g *Guide) fit() {
	var x [][]float32
	var y []float32
	rank := 0
	for i, o := range g.seen {
		if o.time > g.seen[rank].time {
			rank = i
		}
		if rest := len(g.seen) - maxFitted/2; i < maxFitted/2 || g.rng.IntN(rest) < maxFitted/2 {
			x, y = append(x, o.x), append(y, float32(math.Log(float64(rank+1))))
		}
	}
	g.forest.fit(g.rng, x, y)
}

// byHope returns the distinct untried points, the most hopeful first.
func (g *Guide) byHope(points []spec.Point) []spec.Point {
	type scored struct {
		point spec.Point
		hope  float64
	}
	all, listed := make([]scored, 0, len(points)), make(map[string]bool, len(points))
	var x []float32
	for _, p := range points {
		if k := key(p); !listed[k] && !g.proposed[k] {
			listed[k], x = true, g.describe(p, x[:0])
			all = append(all, scored{p, g.forest.hope(x)})
		}
	}
	slices.SortFunc(all, func(a, b scored) int { return cmp.Compare(a.hope, b.hope) })
	for i := range all {
		points[i] = all[i].point
	}
	return points[:len(all)]
}
