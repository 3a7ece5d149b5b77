# Builds what a push changed, then tests it on a GPU. The runners have imgctl, jq and a registry login.
# With `signing_key: {env: SIGNING_KEY}`, give the repository a secret of that name.
name: images
on:
  push:
    branches: [main]
jobs:
  plan:
    runs-on: self-hosted
    timeout-minutes: 30
    outputs:
      build: ${{ steps.plan.outputs.build }}
      test: ${{ steps.plan.outputs.test }}
    steps:
      - uses: actions/checkout@v4
      - id: plan
        run: |
          imgctl matrix --format github --changed --json >jobs.json || { cat jobs.json; exit 1; }
          jq -r '.matrices | "build=\(.build)", "test=\(.test)"' jobs.json >>"$GITHUB_OUTPUT"
        env:
          SIGNING_KEY: ${{ secrets.SIGNING_KEY }}
  build:
    needs: plan
    if: needs.plan.outputs.build != '[]'
    name: ${{ matrix.job.name }}
    runs-on: ${{ matrix.job.labels }}
    timeout-minutes: ${{ matrix.job.minutes }}
    strategy:
      fail-fast: false
      matrix:
        job: ${{ fromJSON(needs.plan.outputs.build) }}
    steps:
      - uses: actions/checkout@v4
      - run: eval "$SCRIPT"
        env:
          SCRIPT: ${{ matrix.job.script }}
          SIGNING_KEY: ${{ secrets.SIGNING_KEY }}
  test:
    needs: [plan, build]
    if: ${{ !cancelled() && needs.plan.result == 'success' && needs.plan.outputs.test != '[]' }}
    name: ${{ matrix.job.name }}
    runs-on: ${{ matrix.job.labels }}
    timeout-minutes: ${{ matrix.job.minutes }}
    strategy:
      fail-fast: false
      matrix:
        job: ${{ fromJSON(needs.plan.outputs.test) }}
    steps:
      - uses: actions/checkout@v4
      - run: eval "$SCRIPT"
        env:
          SCRIPT: ${{ matrix.job.script }}
          SIGNING_KEY: ${{ secrets.SIGNING_KEY }}
