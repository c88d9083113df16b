"""The models that run on this machine: fetching, converting and calling them."""
