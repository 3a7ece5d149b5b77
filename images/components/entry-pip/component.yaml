summary: What an entry lists under `pip` and `requirements`, and in its environment's pip section
kind: step
order: 9999
late: true
internal: true
