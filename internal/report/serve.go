package report

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"
)

// Serve gives browsers a page that keeps itself up to date, until ctx ends. It closes l.
func (r *Report) Serve(ctx context.Context, l net.Listener) error {
	var rendering sync.Mutex
	private := isLoopback(l.Addr().String())
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, req *http.Request) {
		// Without this check, any web site could read the page, by pointing a name of its own at this machine.
		if private && !isLoopback(req.Host) {
			http.Error(w, "this report is served only as localhost", http.StatusForbidden)
			return
		}
		rendering.Lock()
		html, err := r.render(req.Context(), true)
		rendering.Unlock()
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Cache-Control", "no-store")
		_, _ = w.Write(html) // a browser that has left needs no answer
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// isLoopback reports whether a host, with or without a port, can only be this machine.
func isLoopback(address string) bool {
	host := (&url.URL{Host: address}).Hostname()
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}
