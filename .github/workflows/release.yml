# Builds an archive for each system when a version is tagged, and drafts a release with them.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Build, try and pack
        run: |
          rustup update stable --no-self-update
          name="git-smem-$GITHUB_REF_NAME-$(rustc +stable --print host-tuple)"
          cargo +stable install --locked --no-track --path . --root "$name"
          "$name/bin/git-smem" demo
          "$name/bin/git-smem" man
          mkdir "$name/completions"
          for shell in bash zsh fish; do
            "$name/bin/git-smem" completions "$shell" > "$name/completions/git-smem.$shell"
          done
          cp README.md LICENSE "$name"
          tar -czf "$name.tar.gz" "$name"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: "*.tar.gz"

  draft:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --generate-notes ./*.tar.gz SHA256SUMS
