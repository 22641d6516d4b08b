//go:build mpi

package mpi_test

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/lingo/lingo/internal/tinyrun"
)

const ownMpirun = "mpirun --allow-run-as-root --oversubscribe "

func TestRanksGiveTheLossesOfOneProcess(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.train("--logdir one").finish(0)
	for i, flags := range []string{"replicas=2", "replicas=3 --set cluster.evaler.replicas=1", "replicas=2 --arg shard=out", "replicas=3 --arg shard=out"} {
		run := fmt.Sprint("run", i)
		d.train("--logdir "+run+" --arg "+flags).finish(0, "training in", "step 17/20", "test at step 20")
		d.sameLosses("one", run)
	}
	d.start(ownMpirun+"-n 2 lingo train exp.star --logdir own --arg replicas=2").finish(0, "training in")
	tinyrun.Same(t, d.path("run0"), d.path("own"))
}

func TestACheckpointResumesOnAnotherMesh(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	d.train("--logdir one").finish(0)
	d.train("--logdir moved --arg steps=7 --arg replicas=3 --arg shard=out").finish(0)
	d.train("--logdir moved --arg steps=14 --arg replicas=2 --arg shard=in").finish(0, "from step 7")
	d.train("--logdir moved").finish(0, "from step 14")
	d.sameLosses("one", "moved")
}

func TestNoWayOfStoppingChangesABit(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	const flags = "--arg replicas=2 --arg shard=out --threads 1 --logdir "

	begin := func() (p *process, rank1 int) {
		p = d.train(flags + "broken --arg steps=1000000") // which no run reaches before its signal
		p.await("loss")
		pids := d.survivors("OMPI_COMM_WORLD_RANK=1\x00")
		if len(pids) != 1 {
			t.Fatalf("rank 1 is the processes %v", pids)
		}
		return p, pids[0]
	}
	signal := func(pid int, s syscall.Signal) {
		if err := syscall.Kill(pid, s); err != nil {
			t.Fatal(err)
		}
	}

	p, _ := begin()
	signal(-p.Process.Pid, syscall.SIGINT)
	p.finish(130, "interrupted; the run is saved at step")

	p, rank1 := begin()
	signal(rank1, syscall.SIGKILL)
	p.finish(1, "resuming", "a rank died")
	d.awaitNoSurvivor()

	p, _ = begin()
	signal(p.Process.Pid, syscall.SIGKILL)
	p.finish(-1)
	d.awaitNoSurvivor()

	records := d.records("broken")
	limit := fmt.Sprint(" --arg steps=", records[len(records)-1].Step+35)
	d.train(flags+"broken"+limit).finish(0, "resuming")
	d.train(flags + "unbroken" + limit).finish(0)
	tinyrun.Same(t, d.path("unbroken"), d.path("broken"))
}

func TestMistakesAreToldOnce(t *testing.T) {
	t.Parallel()
	const two = " train exp.star --arg replicas=2"
	for name, c := range map[string]struct {
		command string
		status  int
		want    string
	}{
		"no sibling":            {"env PATH= ./lingo" + two, 2, "there is no lingo-mpi in"},
		"no sibling, as a rank": {ownMpirun + "-n 2 env PATH= ./lingo" + two, 2, "there is no lingo-mpi in"},
		"no mpirun":             {"env PATH= " + bin + "/lingo" + two, 1, "there is no mpirun on the path"},
		"too many ranks":        {ownMpirun + "-n 3 lingo" + two, 2, "replicas is 2, but the launcher started 3"},
		"one rank":              {ownMpirun + "-n 1 lingo" + two, 2, "replicas is 2, but the launcher started 1"},
		"srun without PMIx":     {"env SLURM_STEP_NUM_TASKS=2 lingo" + two, 2, "--mpi=pmix"},
		"other configs":         {ownMpirun + "-n 1 lingo" + two + " : -n 1 lingo" + two + " --arg steps=5", 2, "the config of rank 1 differs"},
		"one rank's config":     {ownMpirun + "-n 1 lingo" + two + " : -n 1 lingo" + two + " --arg stops=5", 2, "rank 1:"},
		"no data":               {"lingo" + two + " --set input.train.images=gone.idx", 2, "cannot open"},
		"uneven layout":         {"lingo train exp.star --arg replicas=3 --arg shard=in", 2, "cluster.layout"},
		"unreachable": {
			"env OMPI_MCA_plm_rsh_agent=./ssh lingo" + two + " --set cluster.worker.targets=far.invalid",
			1, "cannot reach the target far.invalid: no route",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t)
			d.write("ssh", "#!/bin/sh\necho no route >&2\nexit 255\n")
			d.start("cp " + bin + "/lingo .").finish(0)
			d.start(c.command).finish(c.status, c.want)
		})
	}
}
