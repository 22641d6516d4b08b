package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf8"

	"github.com/lingo/lingo/runtime"
)

const tokenizedModels = "openai-community/gpt2,google-bert/bert-base-uncased,google-bert/bert-base-cased," +
	"FacebookAI/roberta-base,google-t5/t5-small,HuggingFaceTB/SmolLM2-135M-Instruct"

// benchTokenize compares ids and speed with those of the tokenizers library, on all the text in $LINGO_DATA.
func benchTokenize(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("bench tokenize", flag.ExitOnError)
	models := flags.String("models", tokenizedModels, "the published models whose tokenizers are compared")
	most := flags.Int("lines", 0, "take only so many lines of each file; 0 takes all")
	var python string
	pythonFlag(flags, &python)
	if err := flags.Parse(args); err != nil {
		return err
	} else if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	root, err := output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}"))
	if err != nil {
		return err
	}
	names, files, err := readTexts(*most)
	if err != nil {
		return err
	}
	job, err := json.Marshal(files)
	if err != nil {
		return err
	}
	megabytes := float64(len(strings.Join(slices.Concat(files...), ""))) / 1e6
	goruntime.GOMAXPROCS(1) // for the collector too
	fmt.Printf("%s\nMB/s on one thread, over the lines of %d files with %.1f MB\n\n", machine(), len(files), megabytes)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "model\tlingo\ttokenizers\tratio")
	var differences error
	for model := range strings.SplitSeq(*models, ",") {
		t, err := runtime.OpenTokenizer(ctx, "hf://"+model, runtime.TokenizerOptions{})
		if err != nil {
			return err
		}
		peer := exec.CommandContext(ctx, python, filepath.Join(root, "bench", "torch", "token_ids.py"), model)
		peer.Stdin, peer.Env = bytes.NewReader(job), append(os.Environ(), "TOKENIZERS_PARALLELISM=false")
		want, err := outputAs[[]tokenized](peer)
		if err != nil {
			return err
		}
		var ours, theirs float64
		for i, lines := range files {
			got, err := tokenize(t, lines)
			if err != nil || got.Lines != want[i].Lines || got.Whole != want[i].Whole {
				differences = errors.Join(differences, err, fmt.Errorf("%s: the ids of %s differ", model, names[i]))
			}
			ours, theirs = ours+got.Seconds, theirs+want[i].Seconds
		}
		fmt.Fprintf(table, "%s\t%.2f\t%.2f\t%.2f\n", model, megabytes/ours, megabytes/theirs, theirs/ours)
	}
	if differences == nil {
		fmt.Fprintln(table, "\nAll ids are equal, for each line and for each file as a whole. The target is a ratio of 0.5.")
	}
	return errors.Join(table.Flush(), differences)
}

// tokenized has digests of the ids of a file, and the time that its lines took.
type tokenized struct {
	Lines, Whole string
	Seconds      float64
}

func tokenize(t *runtime.Tokenizer, lines []string) (result tokenized, err error) {
	digest := func(texts ...string) (_ string, seconds float64) {
		hash := sha256.New()
		for _, text := range texts {
			start := time.Now()
			ids, errText := t.Encode(text)
			seconds += time.Since(start).Seconds()
			err = errors.Join(err, errText, binary.Write(hash, binary.NativeEndian, append(ids, -1)))
		}
		return fmt.Sprintf("%x", hash.Sum(nil)), seconds
	}
	result.Lines, result.Seconds = digest(lines...)
	result.Whole, _ = digest(strings.Join(lines, ""))
	return result, err
}

// readTexts returns the first lines, or with 0 all, of each text file in the data folders.
func readTexts(most int) (names []string, files [][]string, err error) {
	for _, folder := range filepath.SplitList(os.Getenv("LINGO_DATA")) {
		err = errors.Join(err, filepath.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := os.ReadFile(name)
			if r, notGzip := gzip.NewReader(bytes.NewReader(content)); notGzip == nil {
				content, err = io.ReadAll(r)
			}
			if lines := slices.Collect(strings.Lines(string(content))); len(lines) > 0 && utf8.Valid(content) {
				names, files = append(names, name), append(files, lines[:min(len(lines), cmp.Or(most, len(lines)))])
			}
			return err
		}))
	}
	if err == nil && len(files) == 0 {
		err = errors.New("found no text; set LINGO_DATA to a folder with some")
	}
	return names, files, err
}
