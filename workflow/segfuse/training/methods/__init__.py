"""Teachers that are trained here: on labelled source images, and adapted to the target."""
