name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    env:
      UV_PYTHON: ${{ matrix.python }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      # Temporal, the embedding model and the browser tests' tools, which the first run downloads.
      - uses: actions/cache@v5
        with:
          path: ~/.cache/wikifold
          key: downloads-${{ runner.os }}-${{ hashFiles('uv.lock', 'tests/web/tools/package-lock.json') }}
      - run: make lint
      - run: make test
