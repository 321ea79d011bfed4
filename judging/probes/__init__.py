"""Which edit did it? Probes are uncertified, and no score counts them."""
