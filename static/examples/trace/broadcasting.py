import numpy as np

column = np.array([[10], [20], [30]])
row = np.array([1, 2, 3, 4])
table = column + row

# Without keepdims, the shapes clash.
means = table.mean(axis=1, keepdims=True)
centred = table - means
