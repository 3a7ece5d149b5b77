summary: The distribution's Python, in a virtual environment that the user owns
kind: step
order: 60
internal: true
prefix: /opt/venv
owned: true
uses: [index]
packaged:
  focal: [3.8, 3.9]
  jammy: [3.10]
  noble: [3.12]
  resolute: [3.14]
  buster: [3.7]
  bullseye: [3.9]
  bookworm: [3.11]
  trixie: [3.13]
  el8: [3.12, 3.11]
  el9: [3.9, 3.11, 3.12]
  el10: [3.12]
env: {VIRTUAL_ENV: "{prefix}"}
paths: {PATH: ["{prefix}/bin"]}
