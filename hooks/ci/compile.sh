if ! command -v cargo >/dev/null; then
  curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- -y --profile minimal
fi
(cd "$(mktemp -d)" && PATH="$HOME/.cargo/bin:$PATH" cargo install --locked --root "${gate:?}" @SOURCE@ git-smem)
