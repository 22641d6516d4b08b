# Keeps one comment on each pull request that says what it does to the
# experiments, and fails if it breaks any.
name: Experiments

on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: experiments-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  diff:
    runs-on: ubuntu-latest
    steps:
      # HEAD is the pull request merged into its target, which is HEAD^1. Both
      # name a commit of each submodule, so the whole history is fetched.
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false

      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false

      - run: go install github.com/lingo/lingo/cmd/lingo@latest

      - name: Compare
        id: diff
        run: |
          status=0
          lingo diff --base HEAD^1 --head HEAD --format markdown >"$RUNNER_TEMP/diff.md" || status=$?
          test -s "$RUNNER_TEMP/diff.md"
          cat "$RUNNER_TEMP/diff.md" >>"$GITHUB_STEP_SUMMARY"
          echo "status=$status" >>"$GITHUB_OUTPUT"

      # A fork's token cannot comment. Its report is in the job's summary.
      - name: Comment
        if: github.event.pull_request.head.repo.full_name == github.repository
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          STATUS: ${{ steps.diff.outputs.status }}
          MARK: <!-- lingo diff -->
        run: |
          issues="repos/$GITHUB_REPOSITORY/issues"
          body="$RUNNER_TEMP/comment.md"
          { echo "$MARK"; cat "$RUNNER_TEMP/diff.md"; } >"$body"
          ids=$(gh api --paginate "$issues/$NUMBER/comments" \
            --jq '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARK))) | .id')
          if [ -n "$ids" ]; then
            gh api --silent --method PATCH "$issues/comments/${ids%%$'\n'*}" --field "body=@$body"
          elif [ "$STATUS" != 0 ]; then
            gh api --silent "$issues/$NUMBER/comments" --field "body=@$body"
          fi

      - name: Fail if an experiment broke
        if: steps.diff.outputs.status > 1
        run: exit 1
