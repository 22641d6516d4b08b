package main

import (
	"maps"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/lingo/lingo/cmd/lingo/cli"
)

// inProcess runs a command in this process, and returns its output without times.
func inProcess(args string) (stdout, stderr string, ok bool) {
	var out, messages strings.Builder
	cmd := cli.New()
	cmd.SetOut(&out)
	cmd.SetErr(&messages)
	cmd.SetArgs(strings.Fields(args + " --device cpu --threads 1 --format json"))
	status := cli.Run(cmd)
	return timeless(out.String()), messages.String(), status == 0
}

// spoilings returns ways in which a file's content goes wrong.
func spoilings(content string) map[string]string {
	half := len(content) / 2
	ways := map[string]string{
		"emptied":         "",
		"cut":             content[:half],
		"cut at a line":   content[:strings.LastIndex(content[:half], "\n")+1],
		"zeroed in part":  content[:half] + strings.Repeat("\x00", len(content)/8) + content[half+len(content)/8:],
		"with more after": content + "}\n",
	}
	// Another digit leaves a file well formed.
	for name, pattern := range map[string]string{
		"first loss": `loss\\?": ?\d`, "last loss": `(?s).*loss\\?": ?\d`, "middle digit": `(?s)\d`, "last digit": `(?s).*\d`, "rate": `learning_rate = 0\.\d`,
	} {
		from := 0
		if name == "middle digit" {
			from = half
		}
		if span := regexp.MustCompile(pattern).FindStringIndex(content[from:]); span != nil {
			i := from + span[1] - 1
			ways["with another "+name] = content[:i] + string('0'+(content[i]-'0'+3)%10) + content[i+1:]
		}
	}
	return ways
}

func TestASpoiledFileChangesNothingOrIsNamed(t *testing.T) {
	project, dir := shortProject(t), t.TempDir()
	t.Chdir(dir)
	for _, c := range []struct {
		args     string
		commands []string
	}{
		{"--arg steps=4", []string{"eval run --best", "generate run --max-tokens 9", "train run --set train.max_steps=20"}},
		{"", []string{"eval run", "train short.star --logdir run"}},
		{"--arg steps=5 --arg follow=False --set train.save_max_to_keep=2", []string{"train run"}},
	} {
		project.writeTo(t, dir)
		if _, said, ok := inProcess("train short.star --logdir run " + c.args); !ok {
			t.Fatal(said)
		}
		sound := readTree(t, dir)
		for _, command := range c.commands {
			sound.writeTo(t, dir)
			want, said, ok := inProcess(command)
			if !ok || want == "" || strings.Contains(said, "warning") {
				t.Fatalf("%s: %s", command, said)
			}
			kept := readTree(t, dir)
			try := func(file, way string, spoiled tree) {
				spoiled.writeTo(t, dir)
				got, said, ok := inProcess(command)
				// The logs are only logs, so nothing in them may change a result.
				isLog := file == "run/metrics.jsonl" || strings.Contains(file, "tfevents")
				if same := ok && got == want; !same && (isLog || !strings.Contains(said, path.Base(file))) || crash.MatchString(said) {
					t.Errorf("%s, with %s %s: got %s\nwant %s\n%s", command, file, way, got, want, said)
				}
				good := kept
				if !ok {
					good = sound
				}
				if file == "run/experiment.star" && strings.Contains(said, "(applied)") {
					return // it is an edit that a user may make, after which the run is another
				}
				left := readTree(t, dir)
				for name, content := range good {
					if strings.HasSuffix(name, ".safetensors") && name != file && left[name] != content {
						t.Errorf("%s, with %s %s: %s is lost\n%s", command, file, way, name, said)
					}
				}
			}
			for file, content := range sound {
				if !strings.HasPrefix(file, "run/") {
					continue
				}
				spoiled := maps.Clone(sound)
				for way, content := range spoilings(content) {
					spoiled[file] = content
					try(file, way, spoiled)
				}
				delete(spoiled, file)
				try(file, "deleted", spoiled)
			}
		}
	}
}
