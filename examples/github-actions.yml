# Copy this to .github/workflows/ in a repository that holds your tests, and set SEGLAB to where seglab is.
name: seglab
on: [push, pull_request]

jobs:
  before-hardware:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Install
        env:
          SEGLAB: ${{ vars.SEGLAB }} # a wheel, or git+https://...
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends mininet iproute2 python3-venv
          python3 -m venv .venv
          .venv/bin/pip install pytest "$SEGLAB"
      # Ubuntu 24.04 keeps ordinary accounts from user namespaces, hence sudo.
      - name: Test single packets and flows
        run: sudo .venv/bin/pytest --seglab switch=builtin --junitxml=junit.xml
      - name: Hold a whole replay to its thresholds
        run: sudo .venv/bin/seglab switch=builtin routing=class out=results/ci expect.macro_f1=0.9
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: seglab
          path: |
            junit.xml
            results/ci
