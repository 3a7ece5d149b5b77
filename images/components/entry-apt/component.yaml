summary: What an entry lists under `apt`
kind: step
order: 9999
internal: true
instead: {rpm: entry-dnf}
