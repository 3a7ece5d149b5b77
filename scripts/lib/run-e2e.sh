#!/usr/bin/env bash
# run-e2e.sh MARKERS [PYTEST ARG...]: the quick end-to-end tests that have those markers. Most wait
# more than they work, so they run side by side; then come those that need the engine to themselves.
set -uo pipefail

chosen="($1) and not slow and not gpu" failed=0 nothing_chosen=5
pytest-3 -q -n $(($(nproc) + 2)) -m "$chosen and not alone" "${@:2}" || [ $? = $nothing_chosen ] || failed=1
pytest-3 -q -m "$chosen and alone" "${@:2}" || [ $? = $nothing_chosen ] || failed=1
exit "$failed"
