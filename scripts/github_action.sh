#!/usr/bin/env bash
# The step of action.yml. Its inputs come through the environment, so that no shell ever reads them as code.
set -euo pipefail
set -o noglob

folder=$(mktemp -d "${RUNNER_TEMP:-/tmp}/warpcount-XXXXXX")
summary=$folder/summary.md

if ! command -v warpcount >/dev/null; then
  python3 -m venv "$folder/venv"
  "$folder/venv/bin/pip" install -q "$GITHUB_ACTION_PATH[nvcc]"
  PATH=$folder/venv/bin:$PATH
fi

options=(${INPUT_OPTIONS:-})
for budget in ${INPUT_MAX_INCREASE:-}; do options+=("--max-increase=$budget"); done
[ -z "${INPUT_BUDGETS:-}" ] || options+=("--budgets=$INPUT_BUDGETS")

# The log will hold the names of tests and kernels, which must not be taken for the runner's commands.
resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$resume"
status=0
warpcount diff "${options[@]}" -o "$summary" -- "${INPUT_BASELINE:-}" "${INPUT_NEW:-}" 2>"$folder/errors" || status=$?
cat "$folder/errors"
echo "::$resume::"

if [ ! -s "$summary" ]; then
  { printf '### warpcount could not check the gate\n\n'; sed 's/^/    /' "$folder/errors"; } >"$summary"
fi
cat "$summary" >>"$GITHUB_STEP_SUMMARY"
echo "summary=$summary" >>"$GITHUB_OUTPUT"
exit "$status"
