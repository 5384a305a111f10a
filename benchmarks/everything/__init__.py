"""Every operation through each interface that offers it, on a small wiki and one a hundred times its size."""
