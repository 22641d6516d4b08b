// Package coordinator lets the ranks of a run come to one decision, whatever each sees
// of its own clock, signals and files. Every rank must make the same calls in the
// same order, and each call ends alike on all: with an error on every rank, or on none.
package coordinator

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/lingo/lingo/runtime/internal/device/world"
)

// A Coordinator is the ranks of a run, of which rank 0 leads. The zero one is a single process.
type Coordinator struct{ World world.World }

// Rank returns the number of this rank.
func (c Coordinator) Rank() int {
	if c.World == nil {
		return 0
	}
	return c.World.Rank()
}

// Size returns the number of ranks.
func (c Coordinator) Size() int {
	if c.World == nil {
		return 1
	}
	return c.World.Size()
}

// Alone reports whether there is no other rank.
func (c Coordinator) Alone() bool { return c.Size() == 1 }

// Leads reports whether this is rank 0.
func (c Coordinator) Leads() bool { return c.Rank() == 0 }

// The first byte of a message says what the rest is.
const (
	succeeded byte = iota // a payload
	failed                // an error's text
	interrupted
)

func encode(payload []byte, err error) []byte {
	switch {
	case errors.Is(err, context.Canceled):
		return []byte{interrupted}
	case err != nil:
		return append([]byte{failed}, err.Error()...)
	}
	return append([]byte{succeeded}, payload...)
}

// decode returns the payload of a rank's message, or its error: own, if the rank is this one.
func (c Coordinator) decode(message []byte, rank int, own error) ([]byte, error) {
	switch {
	case message[0] == succeeded:
		return message[1:], nil
	case rank == c.Rank():
		return nil, own
	case message[0] == interrupted:
		return nil, context.Canceled
	}
	return nil, fmt.Errorf("rank %d: %s", rank, message[1:])
}

// Gather returns each rank's payload, or the error of the lowest rank that has one.
func (c Coordinator) Gather(payload []byte, own error) ([][]byte, error) {
	if c.Alone() {
		return [][]byte{payload}, own
	}
	messages, err := c.World.AllGatherBytes(encode(payload, own))
	if err != nil {
		return nil, errors.Join(own, err)
	}
	payloads := make([][]byte, len(messages))
	for rank, message := range messages {
		if payloads[rank], err = c.decode(message, rank, own); err != nil {
			return nil, err
		}
	}
	return payloads, nil
}

// Agree returns the error of the lowest rank that has one.
func (c Coordinator) Agree(own error) error {
	_, err := c.Gather(nil, own)
	return err
}

// Dissenter returns the first rank whose payload is not that of rank 0, or else -1.
func Dissenter(payloads [][]byte) int {
	return slices.IndexFunc(payloads, func(p []byte) bool { return !bytes.Equal(p, payloads[0]) })
}

// Broadcast calls get on rank 0 alone, and gives every rank its outcome.
func (c Coordinator) Broadcast(get func() ([]byte, error)) (payload []byte, own error) {
	if c.Leads() {
		payload, own = get()
	}
	if c.Alone() {
		return payload, own
	}
	message, err := c.World.BroadcastBytes(encode(payload, own), 0)
	if err != nil {
		return nil, errors.Join(own, err)
	}
	return c.decode(message, 0, own)
}

// Lead calls do on rank 0 alone, and gives every rank its error.
func (c Coordinator) Lead(do func() error) error {
	_, err := c.Broadcast(func() ([]byte, error) { return nil, do() })
	return err
}

// Share is [Coordinator.Broadcast] for a value, which reaches the other ranks as JSON.
func Share[T any](c Coordinator, get func() (T, error)) (value T, err error) {
	if c.Alone() {
		return get()
	}
	payload, err := c.Broadcast(func() (_ []byte, err error) {
		if value, err = get(); err != nil {
			return nil, err
		}
		return json.Marshal(value)
	})
	if err == nil && !c.Leads() {
		err = json.Unmarshal(payload, &value)
	}
	return value, err
}
