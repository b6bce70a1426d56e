name: Kerf verify
description: Show by its tests whether a change works, with no model and no key

inputs:
  base:
    description: The branch or commit to compare with. By default, the pull request's base, or the commit before a push
    default: ${{ github.base_ref && format('origin/{0}', github.base_ref) || github.event.before }}
  check:
    description: The command that must pass. By default, the tests that the project declares
  require-proof:
    description: Fail unless a test shows the change to the source
    default: "false"
  allow-test-changes:
    description: Accept a check that passes only because the tests changed
    default: "false"
  allow-network:
    description: Give the tests the network
    default: "false"
  working-directory:
    description: The project's folder
    default: .

outputs:
  verdict:
    description: verified, unproven, tests_changed, failed or unchecked
    value: ${{ steps.verify.outputs.verdict }}
  markdown:
    description: The path of the verdict as Markdown
    value: ${{ steps.verify.outputs.markdown }}
  result:
    description: The path of the result as JSON
    value: ${{ steps.verify.outputs.result }}

runs:
  using: composite
  steps:
    # Ubuntu denies bubblewrap its namespaces. A runner of your own is left as you set it up.
    - name: Install the sandbox
      if: runner.os == 'Linux' && runner.environment == 'github-hosted'
      shell: bash
      run: |
        sudo apt-get update -qq
        sudo apt-get install -qqy bubblewrap
        sudo sysctl --ignore kernel.apparmor_restrict_unprivileged_userns=0
    - name: Build Kerf
      shell: bash
      run: cd "$GITHUB_ACTION_PATH/../.." && node scripts/ready.mjs
    - name: Verify
      id: verify
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        VERIFY_BASE: ${{ inputs.base }}
        VERIFY_CHECK: ${{ inputs.check }}
        VERIFY_REQUIRE_PROOF: ${{ inputs.require-proof }}
        VERIFY_ALLOW_TEST_CHANGES: ${{ inputs.allow-test-changes }}
        VERIFY_ALLOW_NETWORK: ${{ inputs.allow-network }}
      run: bash "$GITHUB_ACTION_PATH/verify.sh"
