name: test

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
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Install the programs without which the print and LaTeX tests skip
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq --no-install-recommends \
            fonts-dejavu-core poppler-utils texlive-latex-base texlive-latex-recommended
      - run: make test
