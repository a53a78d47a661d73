import torch

x = torch.arange(6)
grid = x.view(2, 3)
turned = grid.permute(1, 0)
packed = turned.contiguous()
flat = packed.view(6)

# A view shares its storage. A copy does not.
turned[0, 1] = 99
print(x)
print(flat)
