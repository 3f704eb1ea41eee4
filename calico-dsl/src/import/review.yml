# Checks that `out` is what the program generates, and says what a pull request does to the cluster.
# Run `cargo run -- gen` and commit `out` first. `Cargo.toml` must name a copy of calico-dsl that the runner has.
name: Calico
on: pull_request
permissions:
  contents: read
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
      - run: cargo run -- gen --check
      - name: Compare with the tree of the base branch
        run: |
          git worktree add --detach "$RUNNER_TEMP/base" HEAD^
          cargo run -- diff --out "$RUNNER_TEMP/base/out" --format markdown >>"$GITHUB_STEP_SUMMARY"
