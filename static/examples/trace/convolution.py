import torch
import torch.nn.functional as F

image = torch.zeros(1, 6, 6)
image[0, 1:5, 2:4] = 9
kernel = torch.tensor([[[[-1., 0., 1.],
                         [-2., 0., 2.],
                         [-1., 0., 1.]]]])

edges = F.conv2d(image, kernel)
rising = edges.relu()
pooled = F.max_pool2d(rising, 2)
