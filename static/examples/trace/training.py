import torch

x = torch.tensor([1., 2., 3.])
y = torch.tensor([3., 5., 7.])
w = torch.zeros(1, requires_grad=True)
b = torch.zeros(1, requires_grad=True)
optimiser = torch.optim.SGD([w, b], lr=0.1)

for epoch in range(3):
    guess = w * x + b
    loss = ((guess - y) ** 2).mean()
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    print(f"epoch {epoch}: loss {loss.item():.2f}")
