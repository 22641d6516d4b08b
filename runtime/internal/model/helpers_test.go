package model

import "testing"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string, sets ...string) Config {
	t.Helper()
	c, err := Open(path, Options{Sets: sets})
	must(t, err)
	return c
}
