"""The file that tells a store from a folder of photographs, and from an unmounted volume."""

MARKER = "marker"
MARKER_TEXT = b"Papilla's store. Its database knows it by this folder's name.\n"
