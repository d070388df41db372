#!/usr/bin/env bash
# Sets up the environment, then runs every check and test. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
in_venv() { scripts/venv.sh --dev "$@"; }
in_venv ruff check .
in_venv ruff format --check .
in_venv lint-imports
in_venv mypy
OMP_NUM_THREADS=1 in_venv pytest --numprocesses auto --maxprocesses 4 --dist loadfile "$@"
