name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  everything:
    name: All checks, on Linux
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      UV_TORCH_BACKEND: cpu  # the CUDA build takes gigabytes
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: .ci/run

  platforms:
    name: Python ${{ matrix.python }} on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.12", "3.14"]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install without torch
        run: python -m pip install ".[openspiel]" hypothesis pytest pytest-timeout
      - name: Use the installed package outside the checkout
        working-directory: ${{ runner.temp }}
        run: |
          war compare --games 200
          war run deck_size --set games=20 --set ranks=4 --workers 2
      - name: The pinned games
        run: >
          python -m pytest tests/released/test_release.py tests/agents/master/test_pinned.py
          -k "(same_games or same_numbers or their_play) and not sb3"
      - name: The rules, the console, locks, threads and the cache
        run: >
          python -m pytest tests/engine/rules/test_against_reference.py
          tests/experiments/cli/test_windows_console.py tests/support/test_{locks,threads}.py
          tests/engine/compiler/test_compile_cache.py
