name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      # With it the tests fetch the release of Go that their cases were recorded from.
      - uses: mamba-org/setup-micromamba@v2
      # The oldest Rust that stepfold supports.
      - run: rustup toolchain install 1.95.0 --component clippy,rustfmt && rustup default 1.95.0
      - uses: actions/cache@v4
        with:
          path: ~/.cache/stepfold
          key: tools-${{ hashFiles('xtask/src/tools.rs', 'xtask/bindgen/**') }}
      - run: .ci/run
        env:
          CHROMIUM: /usr/bin/google-chrome
