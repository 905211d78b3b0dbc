# For https://pre-commit.com. They use the git-smem on the path, and do nothing without one.
- id: git-smem-check
  name: git smem (check what is staged)
  entry: sh -c 'command -v git-smem >/dev/null || exit 0; git-smem hook pre-commit || [ $? -ne 1 ]'
  language: system
  stages: [pre-commit]
  always_run: true
  pass_filenames: false
- id: git-smem-sync
  name: git smem (sync the read model)
  entry: sh -c 'command -v git-smem >/dev/null || exit 0; git-smem hook post-commit || true'
  language: system
  stages: [post-commit, post-merge]
  always_run: true
  pass_filenames: false
- id: git-smem-sync-rewritten
  name: git smem (sync the read model)
  entry: sh -c 'command -v git-smem >/dev/null || exit 0; git-smem hook post-rewrite || true'
  language: system
  stages: [post-rewrite]
  always_run: true
  pass_filenames: false
