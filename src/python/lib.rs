//! Python scripts that use NumPy and PyTorch.
