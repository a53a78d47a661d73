import torch

x = torch.tensor([[1., 2.], [-1., 1.]])
target = torch.tensor([[1.], [0.]])
W1 = torch.tensor([[1., -1., 2.],
                   [1., 0., -2.]])
W2 = torch.tensor([[1.], [-1.], [2.]])
W1.requires_grad = W2.requires_grad = True

z = x @ W1
h = z.relu()
y = h @ W2
error = y - target
loss = (error ** 2).mean()

loss.backward()
print(W1.grad)
