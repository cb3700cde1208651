"""Variational autoencoders in PyTorch: decoders, encoders and one training loop."""
