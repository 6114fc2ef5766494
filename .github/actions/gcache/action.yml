name: gcache
description: >-
  Installs gcache, restores its store from the Actions cache, and has CMake compile through it.
  The store is saved when the job succeeds.
inputs:
  key:
    description: Tells this job's cache from those of other jobs. Put the values of a matrix in it.
    default: ${{ github.job }}
  max-size:
    description: The size beyond which the least recently used entries are dropped.
    default: 1G
  portable:
    description: Whether to set GCACHE_PORTABLE, with which a compile hits at another path too.
    default: "true"
  wheel:
    description: >-
      The path or URL of gcache's wheel. Without it, the gcache on the PATH is used. If there is
      none, gcache is built once and kept in the Actions cache.
    default: ""
runs:
  using: composite
  # The paths below use no input and no output. The runner loses those before it saves a cache, if
  # this action is called from another.
  steps:
    - name: Look for gcache
      id: look
      shell: bash
      env:
        WHEEL: ${{ inputs.wheel }}
      run: '"$GITHUB_ACTION_PATH/steps" look'
    - name: Restore the gcache that an earlier job built
      if: steps.look.outputs.sources != ''
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/gcache-wheel
        key: gcache-wheel-${{ runner.arch }}-${{ steps.look.outputs.sources }}
    - name: Restore the store
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/gcache-store
        key: gcache-store-${{ runner.arch }}-${{ inputs.key }}--${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: gcache-store-${{ runner.arch }}-${{ inputs.key }}--
    - name: Install gcache and set the launchers
      shell: bash
      env:
        WHEEL: ${{ inputs.wheel }}
        MAX_SIZE: ${{ inputs.max-size }}
        PORTABLE: ${{ inputs.portable }}
      run: '"$GITHUB_ACTION_PATH/steps" set_up'
