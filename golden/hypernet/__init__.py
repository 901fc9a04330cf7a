"""HyperNet: two layers of multi-cube units (Ferguson, Dixon and Bolouri)."""
