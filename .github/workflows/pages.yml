# In the repository's settings, under Pages, set the source to GitHub Actions.
name: Publish the site

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read
  pages: write
  id-token: write

concurrency: pages

jobs:
  publish:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    env:
      CHROMIUM: /usr/bin/google-chrome
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      # With it the build fetches wasm-pack and wasm-opt. Without it the site would go out unoptimised.
      - uses: mamba-org/setup-micromamba@v2
      # Pinned, since a new compiler may optimise the modules otherwise. See www/allocator.
      - run: rustup toolchain install 1.96.0 && rustup default 1.96.0
      - run: cargo xtask build
      # These try the very modules in dist/. The other tests run on a build without link-time optimisation.
      - run: cargo xtask test --release browser same-bits
      - run: cargo xtask test --release browser reduce
      - uses: actions/upload-pages-artifact@v3
        with:
          path: dist
      - id: deployment
        uses: actions/deploy-pages@v4
