# Written by `git smem install --ci`. It proves every proposal, and the catalog itself once a day.
#
# For the daily check, include this file in the default branch's .gitlab-ci.yml, and add a pipeline schedule.
# GitLab runs no pipeline whose jobs are all in `.pre`, so if the schedule has no other job, give this one a stage of yours.
smem-verify:
  stage: "@STAGE@"
  image: rust:latest
  needs: []
  inherit:
    default: false
  variables:
    # The only root that is trusted. Change it only after an admin has rebuilt the catalog.
    SMEM_ROOT: "@ROOT@"
    # It names the cached program, and changes with the lines that install it.
    SMEM_BUILD: "@BUILD@"
    # The proposal is only read as git objects, so that no file of it can pass for the cached program.
    GIT_CHECKOUT: "false"
  cache:
    key: git-smem-$SMEM_BUILD
    paths: [.smem-gate/]
    when: always
  rules:
    - if: $CI_MERGE_REQUEST_TARGET_BRANCH_NAME == "smem/catalog"
    - if: $CI_PIPELINE_SOURCE == "schedule"
  before_script:
    - |
      gate="$PWD/.smem-gate"
      export PATH="$gate/bin:$PATH"
      if ! "$gate/bin/git-smem" --version 2>/dev/null; then
        rm -rf "$gate"
        @INSTALL@
      fi
  script:
    - |
      git fetch --no-tags origin +refs/heads/smem/catalog:refs/remotes/origin/smem/catalog
      tip=origin/smem/catalog
      if [ -n "$CI_MERGE_REQUEST_IID" ]; then
        tip=${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}
        git fetch --no-tags --depth=2147483647 origin "+$tip:refs/smem/proposed"
      fi
      git smem verify "$tip" --root "$SMEM_ROOT" --require origin/smem/catalog
