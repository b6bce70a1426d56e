#!/usr/bin/env bash
# The Action's last step. Inputs come as variables, so none is ever read as shell code.
set -euo pipefail

refuse() {
  echo "::error::$1"
  exit 2
}

# The first push of a branch has only zeros for the commit before it.
[[ $VERIFY_BASE =~ [^0] ]] || refuse "This event has no commit to compare with. Set the input base."

folder=$(mktemp -d "$RUNNER_TEMP/kerf-verify-XXXXXX")
flags=("--base=$VERIFY_BASE" --output-format json --markdown "$folder/verdict.md")
[[ -z $VERIFY_CHECK ]] || flags+=("--check=$VERIFY_CHECK")

add_switch() {
  case $2 in
    true) flags+=("--$1") ;;
    false | "") ;;
    *) refuse "The input $1 is true or false." ;;
  esac
}
add_switch require-proof "$VERIFY_REQUIRE_PROOF"
add_switch allow-test-changes "$VERIFY_ALLOW_TEST_CHANGES"
add_switch allow-network "$VERIFY_ALLOW_NETWORK"

# A file's name or a test's output must not be taken for a workflow command.
token=$(node -p 'require("crypto").randomUUID()')
echo "::stop-commands::$token"
code=0
{ node "$GITHUB_ACTION_PATH/../../dist/kerf.cjs" verify "${flags[@]}" >"$folder/result.json"; } 2>&1 || code=$?
echo "::$token::"

[[ -f $folder/verdict.md ]] || exit "$code"
verdict=$(node -p 'require(process.argv[1]).receipt.verdict' "$folder/result.json")
cat "$folder/verdict.md" >>"$GITHUB_STEP_SUMMARY"
printf '%s\n' "verdict=$verdict" "markdown=$folder/verdict.md" "result=$folder/result.json" >>"$GITHUB_OUTPUT"
[[ $verdict != unchecked ]] || echo "::warning::No test judged this change. The job's summary says why."
exit "$code"
