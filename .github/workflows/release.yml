name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write

jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    env:
      CHROMIUM: /usr/bin/google-chrome
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      # These two are as in pages.yml, which says why.
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install 1.96.0 && rustup default 1.96.0
      - run: cargo xtask package
      - run: cargo xtask test --release browser same-bits
      - run: cargo xtask test --release browser reduce
      - run: cargo xtask test --release browser package
      - run: cargo xtask test --release browser notebook
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." target/packages/*
        env:
          GH_TOKEN: ${{ github.token }}
