#!/usr/bin/env bash
# Installs the committed graphae as a user would, outside the checkout, and runs it: from a wheel and from a git URL,
# with no extras and with all. PYTHON names the interpreter; the default is python3.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
git clone --quiet "$root" clone

for source in wheel git; do
    "${PYTHON:-python3}" -m venv "$source"
    "$source/bin/pip" wheel --quiet --no-deps --wheel-dir dist ./clone
    [ "$source" = wheel ] && url=file://$(echo "$work"/dist/*.whl) || url=git+file://localhost$work/clone
    for extras in "" "[all]"; do
        "$source/bin/pip" install --quiet torch==2.13.0 "graphae$extras @ $url"
        "$source/bin/graphae" --quiet run clone/datasets/example/edges.csv --nodes clone/datasets/example/nodes.csv \
            --label topic --out "out-$source$extras"
        test -s "out-$source$extras/report.html"
        if [ -n "$extras" ]; then
            "$source/bin/graphae" --quiet tune links karate --trials 2 --seeds 1 >/dev/null
            "$source/bin/graphae" --quiet cluster karate --head n2d --out "clusters-$source.xlsx"
        fi
        echo "graphae$extras from the $source: ran"
    done
done
