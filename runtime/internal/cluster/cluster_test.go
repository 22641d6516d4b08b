package cluster

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func meshed(replicas int, mesh map[string]int, layout map[string]string) *Cluster {
	return &Cluster{Worker: Job{Replicas: replicas}, Mesh: mesh, Layout: layout}
}

// The cases of the placer, of rows and of derived quantities are Lingvo's.

func TestPlacer(t *testing.T) {
	tenAlike := slices.Repeat([]int64{1000}, 10)
	for _, c := range []struct {
		elements, loads []int64
		owners          []int
	}{
		{tenAlike, []int64{12000, 12000, 8000, 8000}, []int{0, 1, 2, 3, 0, 1, 2, 3, 0, 1}},
		{tenAlike, []int64{8000, 8000, 4000, 4000, 4000, 4000, 4000, 4000}, []int{0, 1, 2, 3, 4, 5, 6, 7, 0, 1}},
		{[]int64{100, 10, 10, 50, 5, 200, 1}, []int64{400, 244, 860}, []int{0, 1, 2, 1, 2, 2, 1}},
	} {
		p := NewPlacer(len(c.loads))
		var owners []int
		for _, n := range c.elements {
			owners = append(owners, p.Place(4*n))
		}
		if !slices.Equal(owners, c.owners) || !slices.Equal(p.loads, c.loads) {
			t.Errorf("%v: got owners %v and loads %v, want %v and %v", c.elements, owners, p.loads, c.owners, c.loads)
		}
	}
}

func TestRows(t *testing.T) {
	for total, want := range map[int][]int{32: {8, 8, 8, 8}, 31: {8, 8, 8, 7}, 30: {8, 8, 7, 7}, 29: {8, 7, 7, 7}, 2: {1, 1, 0, 0}} {
		next := 0
		for rank, rows := range want {
			if first, count := Rows(total, rank, len(want)); first != next || count != rows {
				t.Errorf("rank %d of %d rows: got %d from %d, want %d from %d", rank, total, count, first, rows, next)
			}
			next += rows
		}
	}
}

func TestDerivedQuantities(t *testing.T) {
	for replicas, want := range map[int]int{128: 131072, 16: 16384} {
		if got := meshed(replicas, nil, nil).TotalBatch(1024); got != want {
			t.Errorf("%d replicas: got a total batch of %d, want %d", replicas, got, want)
		}
	}
	j := Job{Replicas: 4, GPUsPerReplica: 1, Targets: "a, b"}
	if hosts := []string{j.Host(0), j.Host(1), j.Host(2), j.Host(3)}; !slices.Equal(hosts, []string{"a", "a", "b", "b"}) || j.GPUs() != 4 {
		t.Errorf("got hosts %v and %d GPUs, want two replicas on each host, and 4", hosts, j.GPUs())
	}
}

func TestShard(t *testing.T) {
	type view struct{ Shape, Offset, Group, Copies []int }
	const rank = 5 // a = 1, b = 2
	for _, c := range []struct {
		layout map[string]string
		want   view
	}{
		{map[string]string{Out: "b"}, view{[]int{5, 12, 2}, []int{0, 0, 4}, []int{3, 4, 5}, []int{2, 5}}},
		{map[string]string{In: "a"}, view{[]int{5, 6, 6}, []int{0, 6, 0}, []int{2, 5}, []int{3, 4, 5}}},
		{map[string]string{In: "a", Out: "b"}, view{[]int{5, 6, 2}, []int{0, 6, 4}, []int{0, 1, 2, 3, 4, 5}, []int{5}}},
		{map[string]string{In: "b", Out: "a"}, view{[]int{5, 4, 3}, []int{0, 8, 3}, []int{0, 3, 1, 4, 2, 5}, []int{5}}},
	} {
		sharding, err := meshed(6, map[string]int{"a": 2, "b": 3}, c.layout).Shard("w", []int{5, 12, 6}, DefaultDims(3))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(c.want, view{sharding.Shape, sharding.Offset(rank), sharding.Group(rank), sharding.Copies(rank)}); diff != "" {
			t.Errorf("%v:\n%s", c.layout, diff)
		}
	}
	if sharding, err := meshed(2, map[string]int{"m": 2}, map[string]string{In: "m"}).Shard("b", []int{7}, DefaultDims(1)); sharding != nil || err != nil {
		t.Errorf("a variable without the dimension: got %v and %v, want it whole", sharding, err)
	}
}

func TestRefusals(t *testing.T) {
	two, out := map[string]int{"m": 2}, map[string]string{Out: "m"}
	sharding := func(layout map[string]string, shape ...int) error {
		_, err := meshed(2, two, layout).Shard("w", shape, DefaultDims(2))
		return err
	}
	for want, err := range map[string]error{
		"want at least 1":                     meshed(0, nil, nil).Validate(),
		"has 2 ranks, but worker.replicas is": meshed(3, two, out).Validate(),
		"needs a mesh":                        meshed(2, nil, out).Validate(),
		"no effect without a layout":          meshed(2, two, nil).Validate(),
		"no dimension of the mesh":            meshed(2, two, map[string]string{Out: "n"}).Validate(),
		`a dimension named "out"`:             meshed(2, two, out).CheckDims([]string{In, ""}),
		`shards both "in" and "out" of w`:     sharding(map[string]string{In: "m", Out: "m"}, 4, 4),
		"size 5, into the 2 equal slices":     sharding(out, 4, 5),
		"want 0 or 1: one process follows":    (&Cluster{Worker: Job{Replicas: 1}, Evaler: Job{Replicas: 2}}).Validate(),
		"applies to sharded variables":        (&Cluster{Worker: Job{Replicas: 1}, MasterDtype: BFloat16}).Validate(),
		"2 hosts cannot share 3 replicas":     (&Job{Replicas: 3, Targets: "a,b"}).Validate(),
		"without a port":                      (&Job{Replicas: 1, Targets: "a:22"}).Validate(),
		`got "-x"`:                            (&Job{Replicas: 1, Targets: "-x"}).Validate(),
		"a process drives one GPU":            (&Job{Replicas: 1, GPUsPerReplica: 2}).Validate(),
		"no effect on a job of 0 replicas":    (&Job{GPUsPerReplica: 1}).Validate(),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
