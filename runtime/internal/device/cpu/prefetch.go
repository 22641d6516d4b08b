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

// take removes lines from the front, and returns them with the number of tiles that are to fetch
// them, which is at most the given one. A nil queue is empty.
func (q *fetchQueue) take(most int) (_ kernel.Lines, tiles int) {
	if q == nil || q.first == q.end {
		return kernel.Lines{}, most
	}
	next := &q.queued[q.first]
	tiles = min(ceilDiv(len(next.Offsets), q.perTile), most)
	taken := kernel.Lines{Data: next.Data, Offsets: next.Offsets[:min(tiles*q.perTile, len(next.Offsets))]}
	if next.Offsets = next.Offsets[len(taken.Offsets):]; len(next.Offsets) == 0 {
		q.first++
	}
	return taken, tiles
}

// takeRows is take for so many rows, of which those beyond the last whole tile go with it.
func (q *fetchQueue) takeRows(most int) (_ kernel.Lines, rows int) {
	lines, tiles := q.take(most / kernel.TileRows)
	if tiles == most/kernel.TileRows {
		return lines, most
	}
	return lines, tiles * kernel.TileRows
}

// runOf returns the elements of lines that addRun queued.
func runOf(lines kernel.Lines) []float32 {
	if len(lines.Offsets) == 0 {
		return nil
	}
	return lines.Data[lines.Offsets[0]:][:len(lines.Offsets)*lineFloats]
}

// multiplyTiles is the kernel's Multiply, which works off q.
func (d *Device) multiplyTiles(c kernel.Scattered, a kernel.Indexed, p kernel.Panel, packed []float32, finish kernel.Finish, q *fetchQueue) {
	for aRows, rows := a.Rows, 0; len(aRows) > 0; aRows, c.Rows = aRows[rows:], c.Rows[rows:] {
		finish.Ahead, rows = q.takeRows(len(aRows))
		a.Rows = aRows[:rows]
		d.kernels.Multiply(c, a, p, packed, finish)
	}
}
