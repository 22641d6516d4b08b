package cpu

import "github.com/lingo/lingo/runtime/internal/device/cpu/kernel"

// A fetchQueue is memory that a thread will soon touch. The matmuls that it does until
// then bring that into the cache, a few lines with each tile. It changes no result.
type fetchQueue struct {
	queued     [7]kernel.Lines
	first, end int
	perTile    int
}

// adjacentLines covers as much of a run of memory as is worth fetching at a time.
var adjacentLines = offsets(axis{4096, lineFloats})

func (q *fetchQueue) add(data []float32, lines []int) {
	if len(data) > 0 && len(lines) > 0 {
		q.queued[q.end] = kernel.Lines{Data: data, Offsets: lines}
		q.end++
	}
}

// addRun queues adjacent elements.
func (q *fetchQueue) addRun(data []float32) {
	q.add(data, adjacentLines[:min(len(data)/lineFloats, len(adjacentLines))])
}

// nextImages returns a queue, for so many tiles, of as many images of x and y as [from, to) has, from there on.
func nextImages(from, to, tiles int, x, y tensor) (q fetchQueue) {
	for _, t := range [...]tensor{x, y} {
		size := len(t.data) / t.shape[0]
		q.addRun(t.data[to*size : min(2*to-from, t.shape[0])*size])
	}
	q.spread(tiles)
	return q
}

// spread shares the lines among so many tiles. A tile fetches from only one of the queued.
func (q *fetchQueue) spread(tiles int) {
	lines := 0
	for i := range q.end {
		lines += len(q.queued[i].Offsets)
	}
	q.perTile = ceilDiv(lines, max(tiles-q.end+1, 1))
}

// tilesOf returns the number of whole tiles in a matmul.
func tilesOf(rows, depth int, panels []kernel.Panel) int {
	return rows / kernel.TileRows * slabsOf(depth) * len(panels)
}

// multiplyTiles is the kernel's Multiply, which works off q if that is not nil.
func (d *Device) multiplyTiles(c kernel.Scattered, a kernel.Indexed, p kernel.Panel, packed []float32, finish kernel.Finish, q *fetchQueue) {
	aRows := a.Rows
	for q != nil && q.first < q.end && len(aRows) >= kernel.TileRows {
		next := &q.queued[q.first]
		tiles := min(ceilDiv(len(next.Offsets), q.perTile), len(aRows)/kernel.TileRows)
		lines, rows := min(tiles*q.perTile, len(next.Offsets)), tiles*kernel.TileRows
		finish.Ahead = kernel.Lines{Data: next.Data, Offsets: next.Offsets[:lines]}
		if next.Offsets = next.Offsets[lines:]; len(next.Offsets) == 0 {
			q.first++
		}
		a.Rows = aRows[:rows]
		d.kernels.Multiply(c, a, p, packed, finish)
		aRows, c.Rows = aRows[rows:], c.Rows[rows:]
	}
	if a.Rows, finish.Ahead = aRows, (kernel.Lines{}); len(aRows) > 0 {
		d.kernels.Multiply(c, a, p, packed, finish)
	}
}
