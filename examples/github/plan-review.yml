# Copy this to .github/workflows/. On each pull request it validates every plan,
# and writes what changes in meaning to the run's summary page.
#
# It builds orchestrate from this repository. In another one, replace the two
# Go steps with one that puts the binary on the PATH.
name: Plan review

on:
  pull_request:
    paths: ["plans/**", "examples/**"]

permissions:
  contents: read

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2 # HEAD is the merge result, and HEAD^ the branch that it goes into

      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod

      - run: go install ./cmd/orchestrate

      # Every plan, not only the changed files: a base or a template changes the plans that use it.
      - name: Validate and compare
        shell: bash
        run: |
          for plan in plans/*.yaml; do
            orchestrate validate "$plan"
            {
              printf '\n## `%s`\n\n' "$plan"
              if git cat-file -e "HEAD^:$plan" 2>/dev/null; then
                orchestrate diff "HEAD^:$plan" "$plan" --format markdown
              else
                echo "This plan is new."
              fi
            } >> "$GITHUB_STEP_SUMMARY"
          done
