package cpu

import (
	"testing"
	"testing/fstest"
)

func TestAvailableMemoryHonoursControlGroups(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"no limit": {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "max\n"}, 8192},
		"version 2, on a parent": {map[string]string{
			"proc/self/cgroup":              "0::/job/step\n",
			"sys/fs/cgroup/job/memory.max":  "5000\n",
			"sys/fs/cgroup/job/memory.stat": "anon 1000\nfile 3000\n",
		}, 4000},
		"ulimit -v": {map[string]string{
			"proc/self/limits": "Max open files  1024  4096  files\nMax address space  7000  unlimited  bytes\n",
			"proc/self/status": "VmPeak:\t       5 kB\nVmSize:\t       4 kB\n",
		}, 7000 - 4096},
		"version 1, in a container": {map[string]string{
			"proc/self/cgroup":                           "5:cpu:/x\n4:memory:/docker/abc\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "3000\n",
			"sys/fs/cgroup/memory/memory.stat":           "total_cache 7\ntotal_rss 500\n",
		}, 2500},
	} {
		root := fstest.MapFS{"proc/meminfo": {Data: []byte("MemTotal: 99 kB\nMemAvailable:       8 kB\n")}}
		for file, text := range c.files {
			root[file] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := availableIn(root); got != c.want {
			t.Errorf("%s: got %d bytes, want %d", name, got, c.want)
		}
	}
}
