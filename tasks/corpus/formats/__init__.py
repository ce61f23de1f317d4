"""A reader for each input format. `registry.FORMATS` lists them."""
