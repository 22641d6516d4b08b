package mpirun

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
)

const reachLimit = 20 * time.Second

// reach tries the command on each other machine as mpirun will, whose own
// account of a failure is long, late, and does not say what failed.
func (j Job) reach(ctx context.Context) error {
	if !usesSSH() {
		return nil
	}
	agents := cmp.Or(os.Getenv("OMPI_MCA_plm_rsh_agent"), os.Getenv("PRTE_MCA_plm_ssh_agent"))
	first, _, _ := strings.Cut(agents, ":")
	agent := strings.Fields(cmp.Or(strings.TrimSpace(first), "ssh") + " " + os.Getenv("OMPI_MCA_plm_rsh_args"))
	hosts := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(j.Hosts))), isLocal)
	errs := make([]error, len(hosts))
	var wg sync.WaitGroup
	for i, host := range hosts {
		wg.Go(func() { errs[i] = try(ctx, agent, host, j.Command[0]) })
	}
	wg.Wait()
	return cmp.Or(ctx.Err(), cmp.Or(errs...))
}

// allocations are the variables by which Open MPI knows a job of Slurm, PBS, LSF or Grid Engine.
var allocations = []string{"SLURM_JOB_ID", "SLURM_JOBID", "PBS_JOBID", "LSB_JOBID", "PE_HOSTFILE"}

// usesSSH reports whether mpirun will. Within a scheduler's job it goes through that, and ssh may be forbidden.
func usesSSH() bool {
	if launcher := cmp.Or(os.Getenv("OMPI_MCA_plm"), os.Getenv("PRTE_MCA_plm")); launcher != "" && launcher[0] != '^' {
		return launcher == "rsh" || launcher == "ssh"
	}
	return !slices.ContainsFunc(allocations, func(name string) bool { return os.Getenv(name) != "" })
}

func try(ctx context.Context, agent []string, host, program string) error {
	ctx, cancel := context.WithTimeout(ctx, reachLimit)
	defer cancel()
	remote := []string{host, "env", quote("LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH")), quote(program), "--version"}
	cmd := exec.CommandContext(ctx, agent[0], slices.Concat(agent[1:], remote)...)
	cmd.SysProcAttr, cmd.WaitDelay = detached(), time.Second
	out, err := cmd.CombinedOutput()
	if err == nil {
		return nil
	}
	said := cmp.Or(strings.TrimSpace(string(out)), err.Error())
	if ctx.Err() != nil {
		said = fmt.Sprintf("no answer within %v", reachLimit)
	}
	return fmt.Errorf("cannot reach the target %s: %s\n`%s %s %s --version` must work without a password", host, said, agent[0], host, program)
}

// quote keeps a word whole for the shell of another machine.
func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// isLocal reports whether host plainly names this machine.
func isLocal(host string) bool {
	if name, _ := os.Hostname(); host == "" || host == "localhost" || host == name {
		return true
	}
	own, _ := net.InterfaceAddrs() // without them, the host is merely tried
	return slices.ContainsFunc(own, func(a net.Addr) bool { return strings.HasPrefix(a.String(), host+"/") })
}
