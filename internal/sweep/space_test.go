package sweep

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func spelled(t *testing.T, s Space) (all []string) {
	t.Helper()
	points, err := s.points()
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range points {
		all = append(all, p.String())
	}
	return all
}

func TestSplitValues(t *testing.T) {
	for text, want := range map[string][]string{
		"1, 2":                        {"1", "2"},
		"[1,2],[3]":                   {"[1,2]", "[3]"},
		`Adam(a=1,b=")"),SGD()`:       {`Adam(a=1,b=")")`, "SGD()"},
		`"a\",b",'c,d'`:               {`"a\",b"`, "'c,d'"},
		`it's,a\,b,C:\data\{x,y}.csv`: {"it's", "a,b", `C:\data\{x,y}.csv`},
	} {
		if got, err := splitValues(text); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v, want %q", text, got, err, want)
		}
	}
}

func TestBadSpaces(t *testing.T) {
	for sets, want := range map[string]string{
		"":                   "nothing to sweep",
		"a":                  "want a name and its values",
		"a=1,,2":             "value 2 is empty",
		"a=[1,2":             "not closed",
		"a=1 a=2":            "given twice",
		"a=uniform(0,1)":     "--trials",
		"a=uniform(0,1),2":   "one of several",
		"a=uniform(1)":       "two numbers",
		"a=uniform(nan,1)":   "lower bound first",
		"a=loguniform(-4,1)": "not exponents",
		"a=randint(0.5,2)":   "whole numbers",
		"a=" + strings.Repeat("1,", maxTrials) + "1": "more than 10000",
	} {
		if _, err := (Space{Sets: strings.Fields(sets)}).points(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.30s: got %v, want %q", sets, err, want)
		}
	}
}

func TestASampleOfAGridHasNoRepeats(t *testing.T) {
	s := Space{Args: []string{"a=1,2"}, Sets: []string{"b=x,y"}}
	want := []string{"a=1 b=x", "a=1 b=y", "a=2 b=x", "a=2 b=y"}
	for _, s.Trials = range []int{0, 4, 9} {
		if got := slices.Sorted(slices.Values(spelled(t, s))); !slices.Equal(got, want) {
			t.Errorf("%d trials: got %q, want %q", s.Trials, got, want)
		}
	}
}

func TestTheSeedDecidesTheSample(t *testing.T) {
	draw := func(n int, seed uint64) []string {
		return spelled(t, Space{Sets: []string{"a=uniform(0,1)", "b=1,2"}, Trials: n, Seed: seed})
	}
	if few, more := draw(3, 1), draw(8, 1); !slices.Equal(few, more[:3]) || slices.Equal(few, draw(3, 2)) {
		t.Errorf("got %q, then %q, and with another seed %q", few, more, draw(3, 2))
	}
}

func TestDistributions(t *testing.T) {
	const draws = 4000
	for text, quartile := range map[string]float64{"uniform(-1,3)": 0, "loguniform(1e-5,1e-1)": 1e-4, "randint(1,4)": 1.5, "uniform(0.99990,0.99994)": 0.99991} {
		in, err := parseInterval(text)
		if err != nil {
			t.Fatal(err)
		}
		random, below := rand.New(rand.NewPCG(1, 2)), 0
		for range draws {
			if x, _ := strconv.ParseFloat(in.draw(random), 64); x < quartile {
				below++
			}
		}
		if below < 900 || below > 1100 { // 3.6 standard deviations
			t.Errorf("%s: %d of %d are below %g, want a quarter", text, below, draws, quartile)
		}
	}
}

func FuzzAxis(f *testing.F) {
	for _, text := range []string{`a=1,[2,"3"],\,`, "a=uniform(-1,1)", "a=loguniform(5e-324,1e15)", "a=randint(-1e15,1e15)"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		a, err := parseAxis(flagSet, text)
		if err != nil {
			return
		}
		value := a.draw(rand.New(rand.NewPCG(1, 2)))
		if in := a.interval; in != nil {
			if x, err := strconv.ParseFloat(value, 64); err != nil || x != min(max(x, in.low), in.high) {
				t.Errorf("drew %s", value)
			}
		}
	})
}
