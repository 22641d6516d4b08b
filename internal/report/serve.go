package report

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/lingo/lingo/internal/runs"
)

// Serve gives browsers a page that keeps itself up to date, until ctx ends. It closes l.
func (r *Report) Serve(ctx context.Context, l net.Listener) error {
	private := IsLoopback(l.Addr().String())
	r.Paths = runs.WithParents(r.Paths)
	var reading sync.Mutex
	mux := http.NewServeMux()
	handle := func(pattern, contentType string, encode func(content) ([]byte, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, req *http.Request) {
			// Without this check, any web site could read the page, by pointing a name of its own at this machine.
			if private && !IsLoopback(req.Host) {
				http.Error(w, "this report is served only as localhost", http.StatusForbidden)
				return
			}
			reading.Lock()
			defer reading.Unlock()
			c, err := r.liveContent(req.Context())
			var body []byte
			if err == nil {
				body, err = encode(c)
			}
			if err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
			w.Header().Set("Content-Type", contentType)
			w.Header().Set("Cache-Control", "no-store")
			_, _ = w.Write(body) // a browser that has left needs no answer
		})
	}
	handle("GET /{$}", "text/html; charset=utf-8", content.html)
	handle("GET /content.json", "application/json", func(c content) ([]byte, error) { return json.Marshal(c) })
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// liveContent takes it for a warning that there is no run, since one may yet come.
func (r *Report) liveContent(ctx context.Context) (content, error) {
	reading, err := r.Read()
	if err != nil {
		reading.warn(err.Error())
	}
	reading.live = true
	return reading.content(ctx)
}

// IsLoopback reports whether a host, with or without a port, can only be this machine.
func IsLoopback(address string) bool {
	host := (&url.URL{Host: address}).Hostname()
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}
