package main

import (
	"testing"

	"github.com/lingo/lingo/internal/testenv"
	"github.com/lingo/lingo/runtime"
)

func TestDecodingEqualsThatOfTransformers(t *testing.T) {
	python := testenv.Python(t, "torch", "transformers")
	t5, chatter := testenv.Published(t, "google-t5/t5-small"), testenv.Published(t, "HuggingFaceTB/SmolLM2-135M-Instruct")
	lines := []string{translationPrefix + "Thank you.", translationPrefix + "Two old men are playing chess in the park.", translationPrefix + "It costs 12 € at most, I think."}
	jobs := []decodeJob{
		{Model: t5, Prompts: lines, Options: runtime.DecodeOptions{MaxTokens: 20}},
		{Model: t5, Prompts: lines, Options: runtime.DecodeOptions{MaxTokens: 20, Beams: 4}},
		{Model: t5, Prompts: lines, Options: runtime.DecodeOptions{MaxTokens: 9, Beams: 3, LengthPenalty: new(2.0), RepetitionPenalty: 3}},
		{Model: chatter, Prompts: []string{"Hello"}, Chat: true, Options: runtime.DecodeOptions{MaxTokens: 12, RepetitionPenalty: 1.3}},
		{Model: chatter, Prompts: []string{"One, two,", "The largest of all the planets is"}, Options: runtime.DecodeOptions{MaxTokens: 5, Beams: 2}},
	}
	theirs, err := decodeWithTransformers(t.Context(), python, 1, jobs)
	if err != nil {
		t.Fatal(err)
	}
	generators := map[string]*runtime.Generator{}
	for i, job := range jobs {
		if generators[job.Model] == nil {
			if generators[job.Model], err = openGenerator(job.Model, 1, ""); err != nil {
				t.Fatal(err)
			}
			defer generators[job.Model].Close()
		}
		ours, err := job.decode(t.Context(), generators[job.Model])
		if err != nil {
			t.Fatal(err)
		}
		for _, at := range ours.differences(theirs[i]) {
			t.Errorf("job %d, %q: got %q %v, want %q %v", i, job.Prompts[at], ours.Texts[at], ours.IDs[at], theirs[i].Texts[at], theirs[i].IDs[at])
		}
	}
}
