package runtime

import (
	// Each of these registers its classes.
	_ "github.com/lingo/lingo/runtime/internal/classes/inputs"
	_ "github.com/lingo/lingo/runtime/internal/classes/layers"
	_ "github.com/lingo/lingo/runtime/internal/classes/script"
	_ "github.com/lingo/lingo/runtime/internal/classes/tasks"
)
