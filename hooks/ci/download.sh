archive=$(mktemp)
curl --fail --location --silent --show-error --output "$archive" @URL@
echo "@SUM@  $archive" | sha256sum --check
mkdir -p "$HOME/.cargo"
tar -xzf "$archive" -C "$HOME/.cargo" --strip-components=1 --wildcards '*/bin/git-smem'
