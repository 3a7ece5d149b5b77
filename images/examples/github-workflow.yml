# Builds what a push changed, then tests it on a GPU. The runners have jq and a registry login.
# Put in for YOUR_ORG the owner of your copy of imgctl's repository, or drop those steps where the runners have imgctl.
# With `signing_key: {env: SIGNING_KEY}`, give the repository a secret of that name, and likewise for each `env` under an
# entry's `secrets`. A job gets only its own. For more than four, add lines like those of SECRET_3.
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
      - uses: YOUR_ORG/imgctl@v2.0.0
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
      - uses: YOUR_ORG/imgctl@v2.0.0
      - run: |
          slot=0
          for name in $SECRETS; do
            value=SECRET_$((slot++))
            export "$name=${!value}"
          done
          eval "$SCRIPT"
        env:
          SECRETS: ${{ join(matrix.job.secrets, ' ') }}
          SECRET_0: ${{ secrets[matrix.job.secrets[0]] }}
          SECRET_1: ${{ secrets[matrix.job.secrets[1]] }}
          SECRET_2: ${{ secrets[matrix.job.secrets[2]] }}
          SECRET_3: ${{ secrets[matrix.job.secrets[3]] }}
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
      - uses: YOUR_ORG/imgctl@v2.0.0
      - run: |
          slot=0
          for name in $SECRETS; do
            value=SECRET_$((slot++))
            export "$name=${!value}"
          done
          eval "$SCRIPT"
        env:
          SECRETS: ${{ join(matrix.job.secrets, ' ') }}
          SECRET_0: ${{ secrets[matrix.job.secrets[0]] }}
          SECRET_1: ${{ secrets[matrix.job.secrets[1]] }}
          SECRET_2: ${{ secrets[matrix.job.secrets[2]] }}
          SECRET_3: ${{ secrets[matrix.job.secrets[3]] }}
          SCRIPT: ${{ matrix.job.script }}
          SIGNING_KEY: ${{ secrets.SIGNING_KEY }}
