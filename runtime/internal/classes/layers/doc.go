// Package layers has the built-in layers. Importing it registers them.
package layers
