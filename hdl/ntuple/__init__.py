"""N-tuple RAM networks in hardware."""
