# Written by `git smem install --ci`. It only starts the gate, which is on the default branch.
# A proposal that removes it never gets the check that it needs.
name: smem proposal

on:
  pull_request:
    branches: [smem/catalog]

permissions: {}

jobs:
  notice:
    runs-on: ubuntu-latest
    steps:
      - run: echo "The workflow smem now verifies this proposal."
