package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A client has the settings of Hugging Face's own, and makes requests by them.
type client struct {
	endpoint *url.URL
	cache    string
	token    string
	offline  bool

	progress io.Writer
	pause    time.Duration // before the first retry; it doubles
	patience time.Duration // with a server that sends nothing
}

func newClient() (*client, error) {
	user, _ := os.UserHomeDir() // without one, the cache is under the working folder
	path := func(variable, fallback string) string {
		value := cmp.Or(os.ExpandEnv(os.Getenv(variable)), fallback)
		if rest, found := strings.CutPrefix(value, "~/"); found {
			return filepath.Join(user, rest)
		}
		return value
	}
	home := path("HF_HOME", filepath.Join(path("XDG_CACHE_HOME", "~/.cache"), "huggingface"))
	stored, _ := os.ReadFile(path("HF_TOKEN_PATH", filepath.Join(home, "token"))) // most users have none
	c := &client{
		cache:    path("HF_HUB_CACHE", path("HUGGINGFACE_HUB_CACHE", filepath.Join(home, "hub"))),
		token:    strings.TrimSpace(cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN"), string(stored))),
		offline:  isSet("HF_HUB_OFFLINE"),
		progress: os.Stderr,
		pause:    time.Second,
		patience: 30 * time.Second,
	}
	if isSet("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
		c.token = ""
	}
	if isSet("HF_HUB_DISABLE_PROGRESS_BARS") {
		c.progress = io.Discard
	}
	address := cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co")
	var err error
	if c.endpoint, err = url.Parse(strings.TrimRight(address, "/")); err != nil || c.endpoint.Host == "" || c.endpoint.Scheme != "http" && c.endpoint.Scheme != "https" {
		return nil, fmt.Errorf("HF_ENDPOINT: got %q, want an address that begins with https:// or http://", address)
	}
	return c, nil
}

func isSet(variable string) bool {
	return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(os.Getenv(variable)))
}

// RoundTrip implements [http.RoundTripper]. It adds the token to each request for the hub
// itself, and so to none that a redirect or a link leads elsewhere.
func (c *client) RoundTrip(r *http.Request) (*http.Response, error) {
	if c.token != "" && r.URL.Scheme == c.endpoint.Scheme && r.URL.Host == c.endpoint.Host {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+c.token)
	}
	return http.DefaultTransport.RoundTrip(r)
}

// An unreachableError is a failure that asking again may mend.
type unreachableError struct{ error }

func isUnreachable(err error) bool { return errors.As(err, new(unreachableError)) }

// A refusalError is the hub's answer to a request that it will not serve.
type refusalError struct {
	status int
	code   string // the hub's name for the cause
}

func (r refusalError) Error() string {
	return fmt.Sprintf("the hub answers %d %s", r.status, http.StatusText(r.status))
}

// get calls read with the answer to a request for the bytes from an offset on.
func (c *client) get(parent context.Context, address string, offset int64, read func(*http.Response, io.Reader) error) error {
	if c.offline {
		return unreachableError{errors.New("HF_HUB_OFFLINE is set")}
	}
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	stall := time.AfterFunc(c.patience, func() { cancel(fmt.Errorf("it sent nothing for %v", c.patience)) })
	defer stall.Stop()
	failed := func(err error) error {
		if e, ok := errors.AsType[*url.Error](err); ok {
			err = e.Err // its address may be a signed one
		}
		return cmp.Or[error](parent.Err(), unreachableError{fmt.Errorf("%s cannot be reached (%w)", c.endpoint.Host, err)})
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept-Encoding", "identity") // so that offsets are the file's
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	response, err := (&http.Client{Transport: c}).Do(request)
	if err != nil {
		return failed(err)
	}
	defer func() { _ = response.Body.Close() }()
	switch status := response.StatusCode; {
	case status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout:
		return failed(fmt.Errorf("it answers %s", response.Status))
	case status != http.StatusOK && status != http.StatusPartialContent:
		return refusalError{status, response.Header.Get("X-Error-Code")}
	}
	return read(response, readerFunc(func(p []byte) (int, error) {
		n, err := response.Body.Read(p)
		if stall.Reset(c.patience); err != nil && !errors.Is(err, io.EOF) {
			err = failed(err)
		}
		return n, err
	}))
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// getJSON decodes an answer, and returns the address of its next page, if any.
func (c *client) getJSON(ctx context.Context, address string, into any) (next string, err error) {
	err = c.get(ctx, address, 0, func(response *http.Response, body io.Reader) error {
		for link := range strings.SplitSeq(response.Header.Get("Link"), ",") {
			if target, found := strings.CutSuffix(link, `>; rel="next"`); found {
				next = strings.TrimLeft(target, " <")
			}
		}
		content, err := io.ReadAll(body)
		if err == nil && json.Unmarshal(content, into) != nil { // such as a page to log in to the network
			return unreachableError{fmt.Errorf("%s answers %.40q, which is not the hub's JSON", c.endpoint.Host, content)}
		}
		return err
	})
	return next, err
}

// explain says what a failed request means for the user.
func (m *Model) explain(err error) error {
	if isUnreachable(err) {
		return fmt.Errorf("it is not in the cache (%s), and %w; fetch it where there is a network, or name a folder that has the model", m.client.cache, err)
	}
	refusal, ok := errors.AsType[refusalError](err)
	page := m.client.endpoint.Redacted() + "/" + m.repository
	switch {
	case !ok:
		return err
	case refusal.code == "GatedRepo" && m.client.token == "":
		return fmt.Errorf("the model is gated, and there is no token; ask for access at %s, and then set HF_TOKEN or run `hf auth login`", page)
	case refusal.code == "GatedRepo":
		return fmt.Errorf("the model is gated, and your token has no access to it; ask for that at %s", page)
	case refusal.code == "RevisionNotFound":
		return fmt.Errorf("the model has no such revision; %s lists its branches and commits", page)
	case refusal.code == "EntryNotFound":
		return err
	case refusal.status == http.StatusUnauthorized && m.client.token != "":
		return errors.New("there is no such model, or the hub does not accept your token; check the name, and HF_TOKEN or `hf auth login`")
	case refusal.status == http.StatusUnauthorized || refusal.status == http.StatusNotFound:
		return errors.New("there is no such model; check its name or, if it is private, set HF_TOKEN to a token that may read it")
	}
	return err
}
