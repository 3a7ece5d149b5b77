summary: The user jenkins (1014), as in PyTorch's images
kind: step
order: 20
always: true
internal: true
