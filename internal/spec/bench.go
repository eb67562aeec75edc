package spec

// Bench is the table [bench], which tune ignores.
type Bench struct{}

func (p *parser) bench() {
	p.spec.Bench, p.spec.Concurrency = p.doc.Bench, p.doc.Concurrency
	seen := map[int]bool{}
	for _, level := range p.doc.Concurrency {
		if level < 1 || seen[level] {
			p.fault("concurrency", "the level %d is below 1 or repeated; list distinct levels, such as [1, 2, 4]", level)
		}
		seen[level] = true
	}
}
