package browser

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// A Window is what a page is shown in.
type Window struct {
	Width, Height int
	Dark          bool
}

// A Page is open in a browser. It fails its test if it throws an exception.
type Page struct {
	t       *testing.T
	browser *Chromium
}

// Open loads a page in place of the last one.
func (c *Chromium) Open(t *testing.T, url string, w Window) Page {
	t.Helper()
	scheme := "light"
	if w.Dark {
		scheme = "dark"
	}
	p := Page{t, c}
	p.Run("window.isFormer = true")
	c.call(t, "Emulation.setDeviceMetricsOverride", object{"width": w.Width, "height": w.Height, "deviceScaleFactor": 1, "mobile": false}, nil)
	c.call(t, "Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
	c.call(t, "Page.navigate", object{"url": url}, nil)
	t.Cleanup(func() {
		if len(c.exceptions) > 0 {
			t.Errorf("the page threw %s", strings.Join(c.exceptions, "\n"))
		}
		c.exceptions = nil
	})
	p.Await("!window.isFormer && document.readyState === 'complete'")
	return p
}

// Value returns that of a JavaScript expression, once any promise is kept.
func Value[T any](p Page, expression string) T {
	p.t.Helper()
	var reply struct {
		Result           struct{ Value T }
		ExceptionDetails json.RawMessage
	}
	p.browser.call(p.t, "Runtime.evaluate", object{"expression": expression, "returnByValue": true, "awaitPromise": true}, &reply)
	if reply.ExceptionDetails != nil {
		p.t.Fatalf("%s: %s", expression, reply.ExceptionDetails)
	}
	return reply.Result.Value
}

// Run runs JavaScript statements.
func (p Page) Run(statements string) {
	p.t.Helper()
	Value[struct{}](p, "{"+statements+"}; ({})")
}

// Await returns once a JavaScript expression is true.
func (p Page) Await(condition string) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); !Value[bool](p, "Boolean("+condition+")"); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("%s did not come true", condition)
		}
	}
}

// Texts returns what a reader sees of each element that a selector matches, with white space made single spaces.
func (p Page) Texts(selector string) []string {
	p.t.Helper()
	return Value[[]string](p, fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => (e.innerText ?? e.textContent).replace(/\s+/g, ' ').trim())`, selector))
}

// A Box is a rectangle in the window.
type Box struct{ Left, Top, Width, Height float64 }

// Box returns that of the first element that a selector matches.
func (p Page) Box(selector string) Box {
	p.t.Helper()
	return Value[Box](p, fmt.Sprintf("document.querySelector(%q).getBoundingClientRect().toJSON()", selector))
}

// Hover scrolls to an element, and moves the mouse to a share of its width, at half its height.
func (p Page) Hover(selector string, share float64) {
	p.t.Helper()
	p.mouse("mouseMoved", "none", selector, share)
}

// Click clicks in the middle of an element.
func (p Page) Click(selector string) {
	p.t.Helper()
	p.mouse("mousePressed", "left", selector, 0.5)
	p.mouse("mouseReleased", "left", "", 0)
}

// Drag drags across an element, from one share of its width to another.
func (p Page) Drag(selector string, from, to float64) {
	p.t.Helper()
	p.mouse("mousePressed", "left", selector, from)
	p.mouse("mouseMoved", "left", selector, to)
	p.mouse("mouseReleased", "left", "", 0)
}

// mouse sends an event at an element or, without a selector, where the last one was.
func (p Page) mouse(event, button, selector string, share float64) {
	p.t.Helper()
	c := p.browser
	if selector != "" {
		// The frame lets the events of scrolling pass first.
		Value[float64](p, fmt.Sprintf("document.querySelector(%q).scrollIntoView({block: 'center', inline: 'nearest'}); new Promise(requestAnimationFrame)", selector))
		box := p.Box(selector)
		c.x, c.y = box.Left+share*box.Width, box.Top+box.Height/2
	}
	c.call(p.t, "Input.dispatchMouseEvent", object{"type": event, "x": c.x, "y": c.y, "button": button, "clickCount": 1}, nil)
}

// Download clicks on an element, and returns the file of that name which the browser then saves.
func (p Page) Download(selector, name string) []byte {
	p.t.Helper()
	dir := profile(p.t)
	p.browser.call(p.t, "Browser.setDownloadBehavior", object{"behavior": "allow", "downloadPath": dir}, nil)
	p.Click(selector)
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if len(content) > 0 || time.Now().After(deadline) {
			check(p.t, err)
			return content
		}
	}
}
