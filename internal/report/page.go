package report

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"slices"
	"strings"
)

//go:embed web
var web embed.FS

// The scripts, each after those that it uses. The first ones need no browser.
var (
	figureScripts = []string{"markup.js", "scale.js", "curves.js", "plot.js", "figure.js"}
	pageScripts   = slices.Concat(figureScripts, []string{"patch.js", "table.js", "pointer.js", "charts.js", "details.js", "app.js"})
)

// source joins files of web.
func source(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		text, err := web.ReadFile("web/" + name)
		if err != nil {
			panic(err)
		}
		all.WriteString(strings.ReplaceAll(string(text), "\r\n", "\n")) // as a browser does, before it checks the script's hash
	}
	return all.String()
}

func script(names []string) string { return "'use strict';\n" + source(names...) }

// HTML returns the page. It predicts with the checkpoint of each run.
func (r *Reading) HTML(ctx context.Context) ([]byte, error) {
	c, err := r.content(ctx)
	if err != nil {
		return nil, err
	}
	return c.html()
}

func (c content) html() ([]byte, error) {
	page, err := template.New("page").Parse(source("page.html"))
	if err != nil {
		return nil, err
	}
	code := script(pageScripts)
	hash := sha256.Sum256([]byte(code))
	var out bytes.Buffer
	err = page.Execute(&out, struct {
		Content    content
		Style      template.CSS
		Script     template.JS
		ScriptHash string
	}{c, template.CSS(source("page.css", "table.css", "charts.css", "details.css")), template.JS(code), base64.StdEncoding.EncodeToString(hash[:])})
	return out.Bytes(), err
}
