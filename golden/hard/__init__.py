"""Networks of hard threshold units: the upstart construction, and training by bisection."""
