# Written by `git smem install --ci`. It proves every proposal, and the catalog itself once a day.
#
# `workflow_run` runs this file as the default branch has it, so a proposal cannot edit its own gate.
# That is safe because the proposal is only read as git objects: never check it out or run it.
name: smem

on:
  workflow_run:
    workflows: [smem proposal]
    types: [completed]
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read
  statuses: write

env:
  # The only root that is trusted. Change it only after an admin has rebuilt the catalog.
  SMEM_ROOT: "@ROOT@"
  # It names the cached program, and changes with the lines that install it.
  SMEM_BUILD: "@BUILD@"
  HEAD_SHA: ${{ github.event.workflow_run.head_sha }}

jobs:
  gate:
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
        run: |
          git fetch --no-tags origin +refs/heads/smem/catalog:refs/remotes/origin/smem/catalog
          if [ -n "$HEAD_SHA" ]; then
            git fetch --no-tags origin "+$HEAD_SHA:refs/smem/proposed"
          fi
          git smem verify "${HEAD_SHA:-origin/smem/catalog}" --root "$SMEM_ROOT" --require origin/smem/catalog
      - name: Tell the pull request
        if: always() && env.HEAD_SHA != ''
        env:
          GH_TOKEN: ${{ github.token }}
          STATE: ${{ job.status == 'success' && 'success' || 'failure' }}
        run: |
          gh api "repos/$GITHUB_REPOSITORY/statuses/$HEAD_SHA" -f context=verify -f state="$STATE" \
            -f target_url="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
