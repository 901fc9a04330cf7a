"""Any design behind a bus of fixed width, which carries a sample or a reply in several beats."""
