package pretrained

import "iter"

// A trie finds the keys that a text begins with. Its zero value is empty.
type trie struct {
	roots  [256]int32       // the node of each first byte; 0 is none
	edges  map[uint64]int32 // from a node, by a byte
	values []int32          // of the nodes from 1 on
}

func (t *trie) child(node int32, b byte) int32 {
	if node == 0 {
		return t.roots[b]
	}
	return t.edges[uint64(node)<<8|uint64(b)]
}

func (t *trie) insert(key string, value int32) {
	if t.edges == nil {
		t.edges = map[uint64]int32{}
	}
	var node int32
	for _, b := range []byte(key) {
		next := t.child(node, b)
		if next == 0 {
			t.values = append(t.values, noID)
			if next = int32(len(t.values)); node == 0 {
				t.roots[b] = next
			} else {
				t.edges[uint64(node)<<8|uint64(b)] = next
			}
		}
		node = next
	}
	if node != 0 {
		t.values[node-1] = value
	}
}

// prefixes yields the length and the value of each key that begins text, from the shortest.
func (t *trie) prefixes(text string) iter.Seq2[int, int32] {
	return func(yield func(int, int32) bool) {
		var node int32
		for i := range len(text) {
			if node = t.child(node, text[i]); node == 0 {
				return
			}
			if value := t.values[node-1]; value != noID && !yield(i+1, value) {
				return
			}
		}
	}
}
