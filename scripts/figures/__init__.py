"""The sections of the benchmark page. Each yields a header, then rows; its docstring is its title and method."""
