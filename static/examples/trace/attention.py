import torch

torch.manual_seed(3)
# query: the cat sat down
# key: the cat sat down
q = torch.randn(4, 2)  # (query, feature)
k = torch.randn(4, 2)  # (key, feature)
v = torch.randn(4, 2)  # (key, feature)

scores = q @ k.T / 2 ** 0.5
ahead = torch.ones(4, 4).triu(1).bool()
masked = scores.masked_fill(ahead, -torch.inf)
weights = masked.softmax(dim=-1)
out = weights @ v
