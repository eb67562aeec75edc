package tune

import (
	"fmt"

	"github.com/tracepact/tracepact/internal/search"
	"github.com/tracepact/tracepact/internal/spec"
)

const (
	// maxListed bounds the points that are held in memory. A larger space is sampled.
	maxListed = 50_000
	// step is how many points the model proposes before it learns again.
	step = 2

	exhaustive = "exhaustive"
	guided     = "model-guided"
)

// A plan deals out the points to try, up to the budget.
type plan struct {
	Search
	// queue holds what is left of an exhaustive plan. Any other has a guide.
	queue []spec.Point
	guide *search.Guide
	dealt int
}

func planSpec(s *spec.Spec, o *Options) (*plan, error) {
	budget := o.Budget
	if budget == 0 && o.Time == 0 {
		budget = DefaultBudget
	}
	points, whole, err := s.Space.List(maxListed)
	switch {
	case err != nil:
		return nil, err
	case whole && len(points) == 0:
		return nil, errNoPoint(s)
	case whole:
		return planList(s.Space, points, budget, o), nil
	}
	return &plan{
		Search: Search{Strategy: guided, Seed: o.Seed, Budget: budget, Points: s.Space.Size()},
		guide:  search.New(s.Space.Params, s.Space, o.Seed),
	}, nil
}

func errNoPoint(s *spec.Spec) error {
	return fmt.Errorf("%s: no configuration was found that meets the constraints; loosen them, or add values under [params]", s.Path)
}

func planList(space *spec.Space, points []spec.Point, budget int, o *Options) *plan {
	p := &plan{Search: Search{Strategy: exhaustive, Seed: o.Seed, Budget: budget, Points: space.Size(), Allowed: len(points)}, queue: points}
	// Time may run out anywhere, so the likeliest points must come first.
	if o.Time > 0 || budget > 0 && budget < len(points) {
		p.Strategy, p.queue, p.guide = guided, nil, search.New(space.Params, search.NewList(points), o.Seed)
	}
	return p
}

// total is how many points will be dealt at most, or 0 if that is not known.
func (p *plan) total() int {
	if p.Budget == 0 || p.Allowed == 0 {
		return p.Budget + p.Allowed
	}
	return min(p.Budget, p.Allowed)
}

// next returns the next points, for so many workers, and none at the end.
func (p *plan) next(workers int) (points []spec.Point, err error) {
	if p.guide == nil {
		points, p.queue = p.queue, nil
		return points, nil
	}
	// Late in a long search one more point teaches little, so steps grow.
	n := max(step, workers, p.dealt/100)
	if p.Budget > 0 {
		n = min(n, p.Budget-p.dealt)
	}
	if n > 0 {
		points, err = p.guide.Next(n)
	}
	p.dealt += len(points)
	return points, err
}

// learn tells the guide of a candidate that has been screened.
func (p *plan) learn(c *entry) {
	if p.guide != nil {
		p.guide.Tell(c.point, c.screening())
	}
}
