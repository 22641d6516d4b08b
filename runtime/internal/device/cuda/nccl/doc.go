//go:build gpu

// Package nccl runs collectives between GPUs with an NCCL that it loads at run
// time. It needs the tag nccl, since CUDA's toolkit lacks the header. All but
// Load need a CUDA context to be current on the calling thread.
package nccl
