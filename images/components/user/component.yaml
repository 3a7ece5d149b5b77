summary: The user jenkins (1014), as in PyTorch's images, with sudo
kind: step
order: 20
always: true
internal: true
