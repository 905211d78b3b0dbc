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

jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Install git-smem
        run: |
          @INSTALL@
          echo "$HOME/.cargo/bin" >> "$GITHUB_PATH"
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
