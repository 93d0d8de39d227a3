name: warpcount gate
description: Compare CUDA kernels with a baseline, write the pull request's summary, and fail if a budget is exceeded.
inputs:
  baseline:
    description: The old side, which is a saved result, a folder of them, or code.
    required: true
  new:
    description: The new side.
    required: true
  max-increase:
    description: Budgets such as spills=0 or sectors=5%, with spaces or new lines between them.
  budgets:
    description: A TOML file of budgets.
  options:
    description: More options for `warpcount diff`, with spaces or new lines between them.
outputs:
  summary:
    description: The path of the summary, as Markdown.
    value: ${{ steps.gate.outputs.summary }}
runs:
  using: composite
  steps:
    - id: gate
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/github_action.sh"
      env:
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_NEW: ${{ inputs.new }}
        INPUT_MAX_INCREASE: ${{ inputs.max-increase }}
        INPUT_BUDGETS: ${{ inputs.budgets }}
        INPUT_OPTIONS: ${{ inputs.options }}
