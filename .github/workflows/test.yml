# Runs the gate on Linux, and the tests that need no real agent on macOS and Windows.
name: test

on:
  push:
    branches: [main]
  pull_request:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      # Fixtures and embedded scripts must keep their line ends.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cargo/registry
            target
          key: cargo-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('Cargo.lock') }}
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt && rustup default 1.95
      - if: runner.os == 'Linux'
        run: .ci/run
      - if: runner.os == 'macOS'
        name: Install what the tests' own shell lines use
        run: |
          brew install gnupg coreutils gnu-sed
          echo "$(brew --prefix coreutils)/libexec/gnubin" >> "$GITHUB_PATH"
          echo "$(brew --prefix gnu-sed)/libexec/gnubin" >> "$GITHUB_PATH"
          # The path of gpg-agent's socket would be too long in the usual temporary folder.
          echo "TMPDIR=/tmp" >> "$GITHUB_ENV"
      - if: runner.os != 'Linux'
        run: cargo test --locked --no-fail-fast
