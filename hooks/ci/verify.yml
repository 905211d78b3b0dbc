# Written by `git smem install --ci`. It proves every proposal, and the catalog itself once a day.
#
# `pull_request_target` runs this file as the repository has it, so a proposal cannot edit its own
# gate. That is safe because the proposal is only read as git objects: never check it out or run it.
name: smem

on:
  pull_request_target:
    branches: [smem/catalog]
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  # The only root that is trusted. Change it only after an admin has rebuilt the catalog.
  SMEM_ROOT: "@ROOT@"
  # It names the cached program, and changes with the lines that install it.
  SMEM_BUILD: "@BUILD@"

jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/cache@v5
        with:
          path: ~/.smem-gate
          key: git-smem-${{ runner.os }}-${{ runner.arch }}-${{ env.SMEM_BUILD }}
      - name: Install git-smem
        run: |
          gate="$HOME/.smem-gate"
          echo "$gate/bin" >> "$GITHUB_PATH"
          if ! "$gate/bin/git-smem" --version 2>/dev/null; then
            rm -rf "$gate"
            @INSTALL@
          fi
      - name: Verify
        env:
          NUMBER: ${{ github.event.pull_request.number }}
          HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        run: |
          git fetch --no-tags origin +refs/heads/smem/catalog:refs/remotes/origin/smem/catalog
          if [ -n "$NUMBER" ]; then
            git fetch --no-tags origin "+refs/pull/$NUMBER/head:refs/smem/proposed"
          fi
          git smem verify "${HEAD_SHA:-origin/smem/catalog}" --root "$SMEM_ROOT" --require origin/smem/catalog
