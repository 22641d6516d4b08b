// Package seen remembers which samples have trained a model, by hashes of their content.
package seen

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"slices"
)

const (
	// keptBits of each key are stored. Among a billion samples, a new one is
	// then mistaken for one of them once in 280,000 times.
	keptBits = 48
	// capacity is the most keys that a set holds. It keeps a set to a few megabytes.
	capacity = 1 << 17
)

// A Set holds keys in bounded memory. Past its capacity it keeps only the lowest, which
// are a random sample of them, and still knows for certain of any key that is as low.
// This is the KMV sketch of Bar-Yossef et al. (2002). The zero value is empty.
type Set struct {
	keys    []uint64 // sorted and distinct, up to settled
	settled int
	cut     uint64 // unless 0, the keys from this one on were dropped
}

// kept spreads the bits of a key, which may come from any hash, and shortens it.
func kept(key uint64) uint64 { return Cell(0, key) >> (64 - keptBits) }

func (s *Set) covers(key uint64) bool { return s.cut == 0 || key < s.cut }

// Add adds a key.
func (s *Set) Add(key uint64) { s.add(kept(key)) }

func (s *Set) add(key uint64) {
	if !s.covers(key) {
		return
	}
	if s.keys = append(s.keys, key); len(s.keys) == 2*capacity {
		s.settle()
	}
}

func (s *Set) settle() {
	if s.settled == len(s.keys) {
		return
	}
	slices.Sort(s.keys)
	if s.keys = slices.Compact(s.keys); len(s.keys) > capacity {
		s.keys, s.cut = s.keys[:capacity], s.keys[capacity]
	}
	s.settled = len(s.keys)
}

// Merge adds the keys of another set.
func (s *Set) Merge(other *Set) {
	if other.settle(); other.cut != 0 && s.covers(other.cut) {
		s.settle()
		below, _ := slices.BinarySearch(s.keys, other.cut)
		s.keys, s.settled, s.cut = s.keys[:below], below, other.cut
	}
	for _, key := range other.keys {
		s.add(key)
	}
}

// find reports whether s has a key, and whether it can know.
func (s *Set) find(key uint64) (found, known bool) {
	s.settle()
	_, found = slices.BinarySearch(s.keys, key)
	return found, s.covers(key)
}

type storedSet struct {
	Cut uint64 `json:"cut,omitempty"`
	// Gaps has the difference of each key from the one before, as varints.
	Gaps []byte `json:"gaps,omitempty"`
}

// MarshalJSON implements [json.Marshaler]. Equal sets give equal bytes.
func (s *Set) MarshalJSON() ([]byte, error) {
	s.settle()
	stored, last := storedSet{Cut: s.cut}, uint64(0)
	for _, key := range s.keys {
		stored.Gaps, last = binary.AppendUvarint(stored.Gaps, key-last), key
	}
	return json.Marshal(stored)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (s *Set) UnmarshalJSON(content []byte) error {
	var stored storedSet
	if err := json.Unmarshal(content, &stored); err != nil {
		return err
	}
	*s = Set{cut: stored.Cut}
	for key, rest := uint64(0), stored.Gaps; len(rest) > 0; {
		gap, size := binary.Uvarint(rest)
		if size <= 0 {
			return errors.New("its keys are cut short")
		}
		key, rest = key+gap, rest[size:]
		s.add(key)
	}
	return nil
}

// A Record says which samples have trained a model.
type Record struct {
	Version int `json:"format_version"`
	Own     Set `json:"own"`
	// Inherited are those of its warm starts and teachers, and of theirs.
	Inherited Set       `json:"inherited"`
	Unknown   []Unknown `json:"unknown,omitempty"`
}

// An Unknown is a part of a model's training whose samples are in neither set of its record.
type Unknown struct {
	What string `json:"what"`
	Why  string `json:"why"`
	// Changed means that its data has changed since, which may have moved samples between splits.
	Changed bool `json:"changed,omitempty"`
}

const formatVersion = 1

// Marshal returns the content of r's file.
func (r *Record) Marshal() ([]byte, error) {
	r.Version = formatVersion
	return json.Marshal(r)
}

// Parse is the inverse of [Record.Marshal].
func Parse(content []byte) (*Record, error) {
	var r Record
	switch err := json.Unmarshal(content, &r); {
	case r.Version > formatVersion:
		return nil, errors.New("its format is newer than this lingo reads; upgrade lingo")
	case err != nil || r.Version < 1:
		return nil, errors.New("it is damaged")
	}
	return &r, nil
}

// Inherit adds what trained a warm start or a teacher.
func (r *Record) Inherit(source *Record) {
	r.Inherited.Merge(&source.Own)
	r.Inherited.Merge(&source.Inherited)
	for _, part := range source.Unknown {
		if !slices.Contains(r.Unknown, part) {
			r.Unknown = append(r.Unknown, part)
		}
	}
}

// An Overlap counts the samples of a split that have trained a model.
type Overlap struct {
	Samples   int // that are evaluated
	Checked   int // of those; fewer if training had more samples than a set holds
	Trained   int // of those that were checked
	Inherited int // of those, the ones that only a warm start or a teacher trained on
}

// Count adds a sample to o.
func (r *Record) Count(o *Overlap, key uint64) {
	key = kept(key)
	own, ownKnown := r.Own.find(key)
	inherited, inheritedKnown := r.Inherited.find(key)
	if o.Samples++; !ownKnown || !inheritedKnown {
		return
	}
	if o.Checked++; own || inherited {
		o.Trained++
	}
	if inherited && !own {
		o.Inherited++
	}
}

// Estimate returns how many of all the samples have trained the model. It is exact if all were checked.
func (o Overlap) Estimate() int {
	return int(math.Round(float64(o.Trained) * float64(o.Samples) / float64(max(o.Checked, 1))))
}
