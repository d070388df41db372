#!/usr/bin/env bash
# Runs a command in the checkout's own environment, .venv, after setting that up if it is missing or out of date.
# Usage: scripts/venv.sh [--dev] COMMAND ...     PYTHON names the interpreter; the default is python3.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
venv=$root/.venv
target=$root
stamp=$venv/installed
if [ "${1:-}" = --dev ]; then
    target="$root[dev]"
    stamp=$venv/installed-dev
    shift
fi
if ! cmp -s "$root/pyproject.toml" "$stamp"; then
    echo "Setting up $venv" >&2
    "${PYTHON:-python3}" -m venv "$venv"
    "$venv/bin/pip" install --quiet torch==2.13.0 --editable "$target" >&2
    cp "$root/pyproject.toml" "$stamp"
fi
PATH=$venv/bin:$PATH exec "$@"
