archive=$(mktemp)
curl --fail --location --silent --show-error --output "$archive" @URL@
echo "@SUM@  $archive" | sha256sum --check
mkdir -p "${gate:?}"
tar -xzf "$archive" -C "$gate" --strip-components=1 --wildcards '*/bin/git-smem'
