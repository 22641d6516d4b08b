package rows

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// A Kind is the type of a [Value].
type Kind uint8

// The kinds. All but Float, List and Dict are held as Text.
const (
	Null       Kind = iota
	Text            // all the cells of a text file
	Bytes           // such as an image
	Bool            // "true" or "false"
	Int             // its digits
	Float           // a Number, and its Text if that is not the Number's shortest
	Time            // in ISO 8601
	List            // Items
	Dict            // Items by Keys
	Unreadable      // the name of its type
)

// A Value is a cell, or a part of one.
type Value struct {
	Kind   Kind
	Text   string
	Number float64
	Items  []Value
	Keys   []string
}

// TextOf returns a value of the kind Text.
func TextOf(text string) Value { return Value{Kind: Text, Text: text} }

// IsScalar reports whether v is one of the values that a CSV file could hold.
func (v Value) IsScalar() bool { return v.Kind < List }

// String spells a scalar as a CSV file would have it.
func (v Value) String() string {
	if v.Kind == Float && v.Text == "" {
		return strconv.FormatFloat(v.Number, 'f', -1, 64)
	}
	return v.Text
}

// Leaves returns the scalars within v, as String spells them.
func (v Value) Leaves() (leaves []string) {
	if v.IsScalar() {
		return []string{v.String()}
	}
	for _, item := range v.Items {
		leaves = append(leaves, item.Leaves()...)
	}
	return leaves
}

// Describe words v for a message.
func (v Value) Describe() string {
	switch v.Kind {
	case Null:
		return "no value"
	case Text, Time:
		return fmt.Sprintf("%.60q", v.Text)
	case Bytes:
		return "bytes"
	case List:
		return fmt.Sprintf("a list of %d", len(v.Items))
	case Dict:
		return "a dict"
	case Unreadable:
		return "a value of the type " + v.Text
	}
	return v.String()
}

// Get returns the item of a dict that has the key, or one of the same name.
func (v Value) Get(key string) (Value, bool) {
	i := slices.Index(v.Keys, key)
	if i < 0 {
		i = IndexOf(v.Keys, key)
	}
	if i < 0 {
		return Value{}, false
	}
	return v.Items[i], true
}

// Tidy makes text that looks the same be the same.
func Tidy(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return text
	}
	return norm.NFC.String(strings.Join(strings.Fields(strings.Trim(text, "\ufeff\u200b")), " "))
}

// NameKey returns what all spellings of a column's name have in common.
func NameKey(name string) string { return strings.ToLower(strings.ToUpper(Tidy(name))) }

// IndexOf returns the place of a column among names, however it is spelled, or -1.
func IndexOf(names []string, name string) int {
	key := NameKey(name)
	return slices.IndexFunc(names, func(other string) bool { return NameKey(other) == key })
}

// filled counts the cells that are not blank.
func filled(cells []string) (n int) {
	for _, cell := range cells {
		if strings.TrimSpace(strings.Trim(cell, "\ufeff\u200b")) != "" {
			n++
		}
	}
	return n
}
