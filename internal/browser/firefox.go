package browser

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/lingo/lingo/internal/testenv"
)

const firefoxPreferences = `
user_pref("network.dns.disabled", true);
user_pref("network.proxy.type", 0);
user_pref("network.trr.mode", 5);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("browser.newtabpage.enabled", false);
user_pref("browser.aboutwelcome.enabled", false);
user_pref("dom.ipc.processPrelaunch.enabled", false);
`

// InFirefox loads a page in Firefox, and returns the value of a JavaScript expression as text. In that, page is its document.
func InFirefox(t *testing.T, html []byte, expression string) string {
	t.Helper()
	program, dir := testenv.Program(t, "firefox-esr"), profile(t)
	check(t, os.WriteFile(filepath.Join(dir, "user.js"), []byte(firefoxPreferences), 0o666))

	answers, mux := make(chan string, 1), http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><iframe src="page" width="1200" height="800"></iframe><script>
			onload = () => {
				const page = frames[0].document;
				let body;
				try { body = %s } catch (error) { body = error }
				fetch("answer", {method: "POST", body: String(body)});
			};
			</script>`, expression)
	})
	mux.HandleFunc("GET /page", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(html) })
	mux.HandleFunc("POST /answer", func(_ http.ResponseWriter, req *http.Request) {
		answer, _ := io.ReadAll(req.Body) // a short one fails the test
		answers <- string(answer)
	})
	server := httptest.NewServer(mux)
	defer server.Close()

	cmd := exec.Command(program, "--headless", "--no-remote", "--profile", dir, server.URL)
	cmd.Env = append(os.Environ(), "HOME="+dir)
	check(t, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	select {
	case answer := <-answers:
		return answer
	case <-time.After(patience):
		t.Fatal("Firefox did not load the page")
		return ""
	}
}
