#!/usr/bin/env bash
# Runs the linters. Arguments choose among: layers format shell python tidy.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

# on_files PATTERN COMMAND...: runs the command on the project's files that match, committed or not.
on_files() {
  git ls-files --cached --others --exclude-standard | grep -E "$1" | xargs "${@:2}"
}

lint_layers() {
  scripts/check-layers.sh
}

lint_format() {
  install_packages clang-format-22
  on_files '\.(h|c|hpp|cpp|inl|ipp|cu|cuh)$' clang-format-22 --dry-run --Werror
}

lint_shell() {
  install_packages shellcheck
  on_files '\.sh$|^\.ci/run$' shellcheck --external-sources --source-path=SCRIPTDIR --source-path=scripts
}

lint_python() {
  need_python lint
  "$PYTHON" -m ruff check
  "$PYTHON" -m ruff format --check
  git ls-files --cached --others --exclude-standard '*.py' ':!tests/python' | MYPYPATH=python xargs "$PYTHON" -m mypy
}

# Reads every C++ file that CMake builds, which takes in the CUDA back end's host code where there is a toolkit.
lint_tidy() {
  install_packages clang-tidy-22 libopenmpi-dev
  configure build/tidy -DGRAPHDEPTH_CUDA="$(has_cuda && echo ON || echo OFF)" -DGRAPHDEPTH_MPI=ON -DGRAPHDEPTH_UNITY=ON
  sed -nE 's/^ *"file": "(.*\.(cpp|cxx))",?$/\1/p' build/tidy/compile_commands.json | sort -u |
    xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy-22 --quiet -p build/tidy --config-file=.clang-tidy 2>&1 |
    sed '/^[0-9]* warnings\? generated\.$/d'
}

(($#)) || set -- layers format shell python tidy
for linter in "$@"; do
  echo "lint: $linter" >&2
  "lint_$linter"
done
