"""The values of ``gradient=``, in a module that the command can import at no cost."""

NETWORKS = ("photo", "microscopy", "dinov2")
GRADIENTS = ("learned", *NETWORKS, "sobel")
