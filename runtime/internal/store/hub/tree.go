package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"strings"
)

// The lengths of hashes, in hexadecimal.
const (
	sha1Digits   = 40
	sha256Digits = 64
)

func isHash(s string, digits int) bool {
	return len(s) == digits && strings.Trim(s, "0123456789abcdef") == ""
}

// An entry describes a file of a commit.
type entry struct {
	Size      int64  `json:"size"`
	BlobID    string `json:"blob_id"`              // git's hash
	LFSSHA256 string `json:"lfs_sha256,omitempty"` // of a large file, to which git only points
	LFSSize   int64  `json:"lfs_size,omitempty"`
	XetHash   string `json:"xet_hash,omitempty"` // only kept for Hugging Face's client
}

// hash names the file among the cache's blobs.
func (e entry) hash() string { return cmp.Or(e.LFSSHA256, e.BlobID) }

// hasHash is false for a gated model's large files, whose hashes the hub hides from those without access.
func (e entry) hasHash() bool {
	return isHash(e.LFSSHA256, sha256Digits) || e.LFSSHA256 == "" && isHash(e.BlobID, sha1Digits)
}

const treeVersion = 1

type treeFile struct {
	Version int              `json:"format_version"`
	Files   map[string]entry `json:"files"`
}

// list returns the files of the model's commit. They never change, so the list is cached too.
func (m *Model) list(ctx context.Context) (map[string]entry, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.tree != nil {
		return m.tree, nil
	}
	path := m.cached("trees", m.Commit+".json")
	var saved treeFile
	if content, err := os.ReadFile(path); err == nil && json.Unmarshal(content, &saved) == nil && saved.Version == treeVersion {
		m.tree = saved.Files
		return m.tree, nil
	}
	tree, whole := map[string]entry{}, true
	for next := m.api("tree", m.Commit) + "?recursive=true"; next != ""; {
		var page []struct {
			Type, Path, OID, XetHash string
			Size                     int64
			LFS                      struct {
				OID  string
				Size int64
			}
		}
		var err error
		if next, err = m.client.getJSON(ctx, next, &page); err != nil {
			return nil, err
		}
		for _, f := range page {
			if f.Type == "file" {
				tree[f.Path] = entry{Size: f.Size, BlobID: f.OID, LFSSHA256: f.LFS.OID, LFSSize: f.LFS.Size, XetHash: f.XetHash}
				whole = whole && tree[f.Path].hasHash()
			}
		}
	}
	if content, err := json.Marshal(treeFile{treeVersion, tree}); err == nil && whole {
		_ = write(path, content) // a cache that is read-only still serves what it has
	}
	m.tree = tree
	return tree, nil
}
