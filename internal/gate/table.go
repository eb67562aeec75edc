package gate

// A table maps hashes to numbers above zero. The gate looks up one for each
// thread at each branch, which is most of its time with a built-in map.
type table struct {
	slots []tableSlot
	used  int
}

type tableSlot struct {
	key   uint64
	value int32
}

func (t *table) find(key uint64) *tableSlot {
	for i := key; ; i++ {
		if s := &t.slots[i&uint64(len(t.slots)-1)]; s.value == 0 || s.key == key {
			return s
		}
	}
}

// get returns 0 for a key that is not there.
func (t *table) get(key uint64) int32 {
	if t.used == 0 {
		return 0
	}
	return t.find(key).value
}

// add stores a value unless the key has one, and returns what the key then has.
func (t *table) add(key uint64, value int32) int32 {
	if old := t.slots; 2*t.used >= len(old) {
		t.slots = make([]tableSlot, max(4*len(old), 256))
		for _, s := range old {
			if s.value != 0 {
				*t.find(s.key) = s
			}
		}
	}
	s := t.find(key)
	if s.value == 0 {
		*s = tableSlot{key, value}
		t.used++
	}
	return s.value
}

func (t *table) reset() {
	if t.used > 0 {
		clear(t.slots)
		t.used = 0
	}
}
