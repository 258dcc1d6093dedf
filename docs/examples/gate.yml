# A GitHub Actions workflow that fails a pull request if the quantized model loses accuracy, and
# posts the summary. Set the repository's variable TWINLENS_ARCHIVE to the URL of a Twinlens archive.
name: Quantization gate
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Install Twinlens
        env:
          ARCHIVE: ${{ vars.TWINLENS_ARCHIVE }}
        run: |
          mkdir "$RUNNER_TEMP/twinlens"
          curl --fail --location "$ARCHIVE" | tar -xz -C "$RUNNER_TEMP/twinlens"
          echo "$RUNNER_TEMP/twinlens" >>"$GITHUB_PATH"
      - name: Compare
        run: >
          twinlens compare models/float.onnx models/int8.onnx --inputs samples --diagnose
          --max-drop accuracy=0.01 --json report.json
      - name: Post the summary
        if: ${{ !cancelled() && hashFiles('report.json') != '' }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: |
          twinlens export report.json --output summary.md
          cat summary.md >>"$GITHUB_STEP_SUMMARY"
          gh pr comment "$NUMBER" --body-file summary.md
