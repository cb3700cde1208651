"""EM's local step on a GPU. Only a fit with a CUDA device imports these modules."""
