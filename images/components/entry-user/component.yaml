summary: The user that an entry names
kind: step
order: 20
internal: true
