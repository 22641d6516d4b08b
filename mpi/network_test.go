//go:build mpi

package mpi_test

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

// Two network namespaces, joined by a cable of their own, stand for two machines.
func TestRanksTalkOverTCP(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	near, far := fmt.Sprint("lingo-near-", os.Getpid()), fmt.Sprint("lingo-far-", os.Getpid())
	for _, space := range []string{near, far} {
		if out, err := exec.Command("ip", "netns", "add", space).CombinedOutput(); err != nil {
			t.Skipf("needs ip, and the right to make network namespaces: %v: %s", err, out)
		}
		t.Cleanup(func() {
			if err := exec.Command("ip", "netns", "delete", space).Run(); err != nil {
				t.Error(err)
			}
		})
	}
	d.start(fmt.Sprintf("ip link add cable netns %s type veth peer name cable netns %s", near, far)).finish(0)
	for i, space := range []string{near, far} {
		for _, command := range []string{fmt.Sprintf("address add 192.0.2.%d/24 dev cable", i+1), "link set cable up", "link set lo up"} {
			d.start("ip -n " + space + " " + command).finish(0)
		}
	}
	// Like ssh, this gives a command another host's name and a bare environment.
	d.write("login", fmt.Sprintf(`#!/bin/sh
shift
exec ip netns exec %s unshare --uts env -i PATH="$PATH" HOME="$HOME" sh -c "hostname far; $*"
`, far))

	d.train("--logdir one").finish(0)
	d.env = append(d.env, "OMPI_MCA_plm_rsh_agent="+d.path("login"))
	d.start("ip netns exec "+near+" lingo train exp.star --logdir two --arg replicas=2 --arg shard=out --set cluster.worker.targets=192.0.2.1,192.0.2.2").
		finish(0, "training in")
	d.sameLosses("one", "two")

	count := d.start("ip netns exec " + far + " cat /sys/class/net/cable/statistics/rx_bytes")
	count.finish(0)
	const least = 20 * 64 * 48 / 2 * 4 // half of the first weights, at every step
	if got, _ := strconv.Atoi(strings.TrimSpace(count.output.String())); got < least {
		t.Errorf("the cable carried %d bytes, want at least %d", got, least)
	}
}
