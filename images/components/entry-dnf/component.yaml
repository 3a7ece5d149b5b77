summary: What an entry lists under `dnf`
kind: step
order: 9999
internal: true
