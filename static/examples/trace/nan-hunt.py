import torch

torch.manual_seed(0)
# token: the cat <pad>
s = torch.randn(3, 3)  # (token, token)
real = torch.tensor([True, True, False])
allowed = real[:, None] & real
masked = s.masked_fill(~allowed, -torch.inf)
weights = masked.softmax(dim=-1)
out = weights @ torch.randn(3, 2)
loss = out.mean()
print(loss)
