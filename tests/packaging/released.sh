#!/bin/sh
# released.sh BUILD COMMIT
# Compiles the examples of a released commit against its headers, and runs them with BUILD's shared library.
# A shallow clone or a source archive lacks that commit; there it says so and checks nothing.
set -eu
build=$(cd "$1" && pwd)
release=$2
project=$(pwd)

if [ ! -e .git ] || [ "$(git rev-parse --is-shallow-repository)" = true ]; then
    echo "Skipped: the released examples come from git's history. Use a clone, with git fetch --unshallow."
    exit 0
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' INT TERM
git archive -o "$work/release.tar" "$release" src/include src/examples
cd "$work"
tar -xf release.tar

for source in src/examples/*.c; do
    # shellcheck disable=SC2086 # CC is a list of words
    ${CC:-cc} -std=c11 -O2 -Isrc/include "$source" -L"$build" -Wl,-rpath,"$build" -lscrawl -lm \
        -o "$(basename "$source" .c)"
done

# prints PATTERN COMMAND...
prints() {
    pattern=$1
    shift
    "$@" >output 2>&1 && grep -qE "$pattern" output && return
    cat output
    echo "released examples: $* failed, or did not print '$pattern'" >&2
    exit 1
}

export OMP_NUM_THREADS=1
prints 'total loss of 1\.906$' ./three_tokens
prints 'as derived: every gradient agrees' ./custom_op
prints '^[1-9][0-9]+ of [0-9]+ unseen' ./dates 80 2

yes abcd | head -n 500 | tr -d '\n' >cycle.txt
tiny='layers=1 heads=2 width=32 context=16 steps=100'
# shellcheck disable=SC2046,SC2086 # lists of words
{
    prints '"val_loss"' "$build/scrawl" train cycle.txt -o run --preset quick $(printf -- '--%s ' $tiny) --json
    prints '^bcdabcdabcd' ./embed run bc
    prints '^loss [0-2]\.' env SCRAWL_LIBRARY="$build/libscrawl.so" \
        python3 src/examples/from_python.py "$project/data/fables.txt" $tiny
}
echo "The examples of $release run with this library."
