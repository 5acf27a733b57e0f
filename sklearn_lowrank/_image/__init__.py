"""The image back end: from pixels to superpixels, a hierarchy and labels."""
