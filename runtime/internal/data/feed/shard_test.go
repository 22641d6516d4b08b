package feed

import (
	"testing"

	"github.com/lingo/lingo/runtime/input"
)

func TestShardsCoverABatchOnce(t *testing.T) {
	for ranks := 2; ranks <= 5; ranks++ {
		for total := 1; total <= 11; total++ {
			next := 0
			for rank := range ranks {
				share, rows := Shard{Rank: rank, Ranks: ranks}.Of(total)
				want, wantRows := input.Share{First: next, Total: total}, (total+ranks-1-rank)/ranks
				if next += wantRows; wantRows == 0 {
					want, wantRows = input.Share{Total: total, StandIn: true}, 1
				}
				if share != want || rows != wantRows {
					t.Errorf("rank %d of %d: got %d rows and %+v, want %d and %+v", rank, ranks, rows, share, wantRows, want)
				}
			}
		}
	}
}
