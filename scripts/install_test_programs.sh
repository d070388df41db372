#!/usr/bin/env bash
# Installs the programs that read graphae's results in the tests: Chromium, and PostgreSQL with pgvector.
# For Debian, as root, with micromamba. Does nothing for a program that is there already.
# The tests find `chromium` on PATH, and PostgreSQL's programs in $GRAPHAE_POSTGRES/bin.
set -euo pipefail

postgres=${GRAPHAE_POSTGRES:-/opt/graphae-postgres}

if ! command -v chromium >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium fonts-liberation >/dev/null
fi

if [[ ! -x $postgres/bin/initdb ]]; then
    micromamba create --quiet --yes --prefix "$postgres" --channel conda-forge postgresql pgvector
fi
