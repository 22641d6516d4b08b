package registry

import "github.com/lingo/lingo/params"

// File is the type of a param that names a file. String gives the name as it is
// printed, and Path the one to open.
type File = params.File

// IntOrString is the type of a param that takes either. It holds a [params.Int] or a [params.String], or nil for None.
type IntOrString interface{ params.Value }

// Node is embedded in every class. It ties a struct that [Build] made to its
// Params; in a struct made by hand, it is empty.
type Node struct {
	params   *params.Params
	name     string
	children *children // of a declared class
}

type embedsNode interface{ node() *Node }

func (n *Node) node() *Node { return n }

// Params returns the node that the struct was built from.
func (n *Node) Params() *params.Params { return n.params }

// Path returns the node's path from the root, which has the path "".
func (n *Node) Path() string {
	if n.params == nil {
		return ""
	}
	return params.PathOf(n.params).String()
}

// ClassName returns the name of the node's class.
func (n *Node) ClassName() string {
	if n.params == nil {
		return ""
	}
	return n.params.Class().Name
}

// DefaultedName returns the node's name param or, if that is empty, its default
// name, such as conv2d_0. See [params.Params.Name].
func (n *Node) DefaultedName() string { return n.name }

// Errorf returns a *[params.Error] with the full path of a field, at the line
// that set it. The field may be a path; "" stands for the node itself.
func (n *Node) Errorf(field, format string, args ...any) error {
	if n.params == nil {
		return params.New(&params.Class{}, params.Origin{}).Errorf(field, format, args...)
	}
	return n.params.Errorf(field, format, args...)
}
