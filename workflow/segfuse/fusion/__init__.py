"""Ways to merge the maps of several teachers into one label map. Arrays in, arrays out."""
