import torch
import torch.nn.functional as F

# sample: Ada Ben Cai
# feature: age height weight
people = [[20., 160., 54.],
          [35., 184., 90.],
          [50., 172., 66.]]
x = torch.tensor(people)  # (sample, feature)

# Each sample, across its own features.
by_layer = F.layer_norm(x, [3])
# Each feature, across the batch.
by_batch = F.batch_norm(x, None, None,
                        training=True)
print(by_layer, by_batch, sep="\n")
