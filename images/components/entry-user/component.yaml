summary: The user that an entry names, with sudo
kind: step
order: 20
internal: true
