# Builds what a push changed, then tests it on a GPU. The runners have imgctl and a registry login.
name: images
on:
  push:
    branches: [main]
jobs:
  plan:
    runs-on: self-hosted
    outputs:
      build: ${{ steps.plan.outputs.build }}
      test: ${{ steps.plan.outputs.test }}
    steps:
      - uses: actions/checkout@v4
      - id: plan
        run: |
          imgctl matrix --format github --changed --json >jobs.json
          echo "build=$(jq -c '[.jobs[] | select(.gpu | not) | .name]' jobs.json)" >>"$GITHUB_OUTPUT"
          echo "test=$(jq -c '[.jobs[] | select(.gpu) | .name]' jobs.json)" >>"$GITHUB_OUTPUT"
  build:
    needs: plan
    if: needs.plan.outputs.build != '[]'
    runs-on: self-hosted
    strategy:
      fail-fast: false
      matrix:
        name: ${{ fromJSON(needs.plan.outputs.build) }}
    steps:
      - uses: actions/checkout@v4
      - run: imgctl build --push --gpu=auto "$NAME"
        env:
          NAME: ${{ matrix.name }}
  test:
    needs: [plan, build]
    if: ${{ !cancelled() && needs.plan.result == 'success' && needs.plan.outputs.test != '[]' }}
    runs-on: [self-hosted, gpu]
    strategy:
      fail-fast: false
      matrix:
        name: ${{ fromJSON(needs.plan.outputs.test) }}
    steps:
      - uses: actions/checkout@v4
      - run: imgctl build --push --gpu=required --no-build "$NAME"
        env:
          NAME: ${{ matrix.name }}
