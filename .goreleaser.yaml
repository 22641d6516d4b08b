# docs/install.md says how to make a release. lingo reads its version from what
# Go records of the git tag, so nothing is stamped here.
version: 2
project_name: lingo

before:
  hooks:
    - env CGO_ENABLED=0 go run ./release release/out

builds:
  - &lingo
    id: lingo
    binary: lingo
    main: ./cmd/lingo
    flags: [-buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
    env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_arm64, windows_amd64]

  # gpu/env sets the tags, and tells cgo where CUDA is.
  - <<: *lingo
    id: lingo-gpu
    binary: lingo-gpu
    tags: ["{{ .Env.GPU_TAGS }}"]
    env: [CGO_ENABLED=1]
    targets: [linux_amd64]

  - <<: *lingo
    id: lingo-mpi
    binary: lingo-mpi
    tags: [mpi]
    env: [CGO_ENABLED=1, CGO_CFLAGS=, CGO_LDFLAGS=]
    targets: [linux_amd64]

archives:
  - id: lingo
    ids: [lingo]
    name_template: &archive "{{ .Binary }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - &sample_licence
        src: runtime/internal/data/dataset/builtin/fashion-mnist-sample/LICENSE
        dst: LICENSE.fashion-mnist
      - README.md
      - docs
      - { src: release/out/completions/*, dst: completions }
      - { src: release/out/man/*, dst: man }
  - id: lingo-gpu
    ids: [lingo-gpu]
    name_template: *archive
    files: [LICENSE, *sample_licence]
  - id: lingo-mpi
    ids: [lingo-mpi]
    name_template: *archive
    files: [LICENSE, *sample_licence]

nfpms:
  - ids: [lingo]
    formats: [deb]
    section: science
    license: Apache-2.0
    maintainer: The lingo project
    description: Train neural networks from experiments written in Starlark
    suggests: [git]
    contents:
      - { src: LICENSE, dst: /usr/share/doc/lingo/copyright }
      - <<: *sample_licence
        dst: /usr/share/doc/lingo/LICENSE.fashion-mnist
      - { src: release/out/man/lingo.1.gz, dst: /usr/share/man/man1/lingo.1.gz }
      - { src: release/out/completions/lingo.bash, dst: /usr/share/bash-completion/completions/lingo }
      - { src: release/out/completions/lingo.fish, dst: /usr/share/fish/vendor_completions.d/lingo.fish }
      - { src: release/out/completions/_lingo, dst: /usr/share/zsh/vendor-completions/_lingo }

checksum:
  name_template: checksums.txt

release:
  draft: true
  github:
    owner: lingo
    name: lingo
