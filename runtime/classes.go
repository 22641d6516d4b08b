package runtime

import (
	// Each of these registers its classes.
	_ "github.com/lingo/lingo/runtime/internal/inputs"
	_ "github.com/lingo/lingo/runtime/internal/layers"
	_ "github.com/lingo/lingo/runtime/internal/script"
	_ "github.com/lingo/lingo/runtime/internal/tasks"
)
